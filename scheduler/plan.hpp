// Everything that a run needs, decided ahead: segments, what they access, and where data lies.
#pragma once

#include <cstdint>
#include <vector>

#include "graphs/design.hpp"
#include "graphs/problem.hpp"
#include "scheduler/placement.hpp"
#include "scheduler/prediction.hpp"

namespace taskrun {

// What a stage does to a buffer.
struct Use {
  int buffer;
  bool reads = false;  // it needs the contents from before the stage
  bool writes = false;
  bool whole = false;
  int halo = 0;  // points
  bool wraps = false;

  [[nodiscard]] bool leaves_tile() const { return whole || halo > 0; }
};

struct PartAccess {
  int buffer;
  int part;
  Access access;
};

// A stage's tasks on one tile, back to back on one device. One StarPU task.
struct Segment {
  static constexpr int all_tiles = -1;

  int device;
  int tile = all_tiles;
  Estimate estimate{};
  std::vector<PartAccess> accesses{};
  // Taken in host memory before and after: this sends results home early, and empties slots.
  std::vector<PartAccess> before{}, after{};
  int slot = -1;  // on a streaming device
  // Under a dynamic policy, `device` is only a guess, and StarPU picks among these.
  std::vector<int> candidates{};

  // That may run it.
  [[nodiscard]] std::span<const int> devices() const {
    return candidates.empty() ? std::span(&device, 1) : std::span(candidates);
  }
  [[nodiscard]] BlockRange blocks(const Tiling& tiling) const {
    return tile == all_tiles ? tiling.own() : tiling.tile(tile);
  }
};

// Consecutive steps that need no exchange between tiles or devices.
struct Stage {
  std::vector<Step> steps;
  int dimension = -1;  // along which its segments are cut
  std::vector<Use> uses{};
  std::vector<Segment> segments{};
  bool converges = false;  // it holds a loop whose length only the run can tell

  // Null unless that is a task without a kernel, which has the stage to itself.
  [[nodiscard]] const Task* chore(const Problem& problem) const {
    const Step first = steps.front();
    return first.is_loop() || problem.tasks[first.index].codelet->computes()
               ? nullptr
               : &problem.tasks[first.index];
  }
  [[nodiscard]] bool exchanges(const Problem& problem) const {
    return problem.ranks() > 1 && chore(problem) != nullptr && chore(problem)->codelet->exchanges();
  }
};

// Consecutive steps of a stage that each block can go through on its own. A temporary that no value
// enters or leaves a chain in has no storage, but a room in each chain that uses it.
struct Chain {
  std::vector<Step> steps{};
  int stage = -1;
  int dimension = -1;
  bool takes_fields = false;  // a CPU's threads go through it together, and share one set of rooms
  // By buffer. In bytes for one block; where several blocks go together, as many times that.
  std::map<int, std::int64_t> rooms{};
  std::int64_t block_bytes = 0;  // of all rooms
  bool branches = false;         // on a GPU, independent tasks run side by side, and share no rooms
};

// A stage, or a loop whose iterations span several.
struct PlanStep {
  int stage = -1;
  int loop = -1;  // of the problem
  std::vector<PlanStep> body{};
};

// A run of blocks that moves as one: a tile, or the edge or interior of a tile. One StarPU handle.
struct Part {
  BlockRange blocks;
  int tile;  // -1: it is another rank's
  // A ghost is a neighbour's edge as `tile` sees it in a streaming slot.
  bool is_ghost = false;
};

// A buffer's room in one memory.
struct Slab {
  std::int64_t offset = -1;  // bytes into the memory's allocation; -1: it has none there
  BlockRange blocks{};
  std::int64_t slot_blocks = 0;  // above 0, tiles take turns in slots of this size
  bool is_lent = false;          // it is a host's array, at offset 0, outside of the allocation

  [[nodiscard]] bool exists() const { return offset >= 0; }
};

// Memory 0 is the host's. A device with its own memory has the memory of its own index.
constexpr int host_memory = 0;
constexpr std::int64_t slab_alignment = 256;

struct Storage {
  std::int64_t block_bytes = 0;
  int halo = 0;                  // the widest that reads it, in points
  std::int64_t edge_blocks = 0;  // the same in blocks
  bool wraps = false;            // a halo reaches from one end to the other
  bool rotates = false;
  std::vector<Part> parts{};  // none if it never leaves one segment, so that StarPU need not know
  std::vector<Slab> slabs{};  // by memory
  int home = host_memory;

  [[nodiscard]] bool is_lent() const { return slabs[home].is_lent; }
  // That it takes of a memory's allocation.
  [[nodiscard]] std::int64_t bytes_in(int memory) const {
    const Slab& slab = slabs[memory];
    if (slab.is_lent) return 0;
    return block_bytes *
           (slab.slot_blocks > 0 ? streaming_slots * slab.slot_blocks : slab.blocks.size());
  }
  // Several memories hold it, so it may have to move.
  [[nodiscard]] bool travels() const {
    const auto has_room = [](const Slab& slab) { return slab.blocks.size() > 0; };
    return !parts.empty() && std::count_if(slabs.begin(), slabs.end(), has_room) > 1;
  }
};

struct Plan {
  Placement placement;
  std::vector<Stage> stages;
  std::vector<PlanStep> steps;
  std::vector<Chain> chains;
  std::vector<int> chain_of_task;          // -1: none
  std::vector<std::int64_t> rooms_offset;  // by device, in its memory; its chains take turns there
  std::vector<Storage> storage;            // by buffer
  std::vector<std::int64_t> memory_bytes;  // by memory
  std::int64_t pinned_bytes = 0;           // the start of host memory, which crosses a link
  std::map<int, Design> designs;           // by device, of the FPGAs that it uses
  Prediction predicted{};

  // Where block 0 would lie, in bytes from the start of the memory, as `tile` sees the buffer.
  [[nodiscard]] std::int64_t origin(const Problem& problem, int buffer, int memory, int tile) const;
  [[nodiscard]] bool uses_device(int device) const;
  // Also a device that only holds a host's arrays.
  [[nodiscard]] bool needs_device(int device) const;
};

inline int memory_of(const Platform& platform, int device) {
  return platform.devices[device].own_memory ? device : host_memory;
}

// Throws InputError if the data fit nowhere.
Plan make_plan(const Problem& problem, const Platform& platform, Placement placement);

}  // namespace taskrun
