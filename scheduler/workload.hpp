// A problem as a policy sees it: a DAG with a node for each tile of each task.
//
// A loop's nodes appear once, and stand for all its iterations: their costs, and those of the data
// between them, are multiplied by the count. What one iteration leaves for the next is a `send`. So
// any policy for DAGs plans a loop's steady state.
#pragma once

#include <vector>

#include "scheduler/clocks.hpp"
#include "scheduler/usage.hpp"

namespace taskrun {

struct Workload {
  static constexpr int none = -1;

  // A way to run a node.
  struct Option {
    int device;
    int memory;
    int variant;
    double seconds;
    double joules;        // above idle
    double overhead = 0;  // the part of `seconds` that it saves by joining the segment before it
  };

  // What a node wrote, or an input. Once copied to a memory, it serves all readers there.
  struct Datum {
    double bytes;
    double copies = 1;
    int producer = none;
  };

  struct Edge {
    int node;   // `none` for the host: where inputs come from and outputs go
    int datum;  // `none` if the edge only orders
  };

  struct Node {
    int task = 0;
    int tile = 0;
    std::vector<Option> options{};  // by rising device
    std::vector<Edge> needs{};      // from earlier nodes
    std::vector<Edge> successors{};
    std::vector<Edge> sends{};  // to the host, or back to an earlier node for its next iteration
    std::vector<int> rooms{};   // that it takes up in its memory for the whole run
  };

  Platform platform;
  Roster roster{};
  std::vector<Node> nodes{};
  std::vector<Datum> data{};
  std::vector<double> room_bytes{};  // empty if every memory holds everything

  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }

  // From one memory to another, through the host's and with the links free.
  [[nodiscard]] double transfer_seconds(int datum, int from, int to) const {
    if (datum == none || from == to) return 0;
    return hop_seconds(datum, from, outward) + hop_seconds(datum, to, inward);
  }

  [[nodiscard]] double hop_seconds(int datum, int memory, Direction direction) const {
    const int link = platform.devices[memory].link;
    return link < 0 ? 0
                    : copy_seconds(platform.links[link], direction, data[datum].bytes,
                                   data[datum].copies);
  }

  // Fills `successors` from `needs`.
  void link_successors();
};

// The placement gives only its tilings.
Workload make_workload(const Brief& brief, const Placement& cut);

// One decision of a policy.
struct Choice {
  int node;
  int option;

  bool operator==(const Choice&) const = default;
};

// Each node once, after all that it needs. Each lane runs its nodes in this order, and each link
// carries their data in this order, as early as it can.
using Schedule = std::vector<Choice>;

}  // namespace taskrun
