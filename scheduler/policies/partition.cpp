#include "scheduler/policies/partition.hpp"

#include "scheduler/plan.hpp"

namespace taskrun {
namespace {

constexpr int none = Workload::none;

class Partitioner {
 public:
  Partitioner(const Workload& workload, const std::vector<int>& order, std::vector<int> options,
              const PartitionSettings& settings)
      : workload_(workload),
        settings_(settings),
        memories_(workload.platform.devices.size()),
        resources_(memories_ + 2 * workload.platform.links.size()),
        options_(std::move(options)),
        nodes_(workload.nodes.size()),
        data_(workload.data.size()),
        readers_(workload.data.size() * memories_),
        lengths_(divide_up(workload.size(), settings.window)),
        loads_(lengths_.size() * resources_) {
    for (int position = 0; position < workload.size(); ++position)
      nodes_[order[position]].window = position / settings.window;
    for (const int node : order) index_edges(node);
    for (int node = 0; node < workload.size(); ++node) {
      load_node(node, 1);
      for (const int datum : nodes_[node].reads)
        ++readers_[datum * memories_ + option(node).memory];
    }
    for (int datum = 0; datum < std::ssize(data_); ++datum) load_datum(datum, 1);
    for (size_t window = 0; window < lengths_.size(); ++window)
      lengths_[window] = length_of(window);
  }

  std::vector<int> anneal(Random& random) && {
    double mean_seconds = 0;
    for (const double length : lengths_) mean_seconds += length / workload_.size();
    mean_seconds += joules_ * settings_.seconds_per_joule / workload_.size();
    constexpr double cooling = 0.02;
    double temperature = settings_.heat * mean_seconds;
    const double step = std::pow(cooling, workload_.size() / static_cast<double>(settings_.moves));
    for (std::int64_t done = 0; done < settings_.moves;
         done += workload_.size(), temperature *= step)
      for (int node = 0; node < workload_.size(); ++node) try_move(node, temperature, random);
    return std::move(options_);
  }

 private:
  struct Node {
    int window = 0;
    std::vector<int> reads{}, writes{};
  };

  struct Datum {
    int window = none;  // its producer's, or an input's first reader's
  };

  [[nodiscard]] const Workload::Option& option(int node) const {
    return workload_.nodes[node].options[options_[node]];
  }

  void index_edges(int node) {
    const auto note = [&](int datum, int reader) {
      const int producer = workload_.data[datum].producer;
      if (data_[datum].window == none) {
        data_[datum].window = nodes_[producer == none ? reader : producer].window;
        if (producer != none) nodes_[producer].writes.push_back(datum);
      }
      if (reader == none)
        ++readers_[datum * memories_ + host_memory];
      else
        nodes_[reader].reads.push_back(datum);
    };
    for (const Workload::Edge& need : workload_.nodes[node].needs)
      if (need.datum != none) note(need.datum, node);
    for (const Workload::Edge& send : workload_.nodes[node].sends) note(send.datum, send.node);
  }

  void add(int window, size_t resource, double seconds) {
    const size_t index = window * resources_ + resource;
    undo_.emplace_back(index, loads_[index]);
    loads_[index] += seconds;
    if (std::find(touched_.begin(), touched_.end(), window) == touched_.end())
      touched_.push_back(window);
  }

  void load_node(int node, double sign) {
    add(nodes_[node].window, workload_.roster.lane(option(node).device),
        sign * option(node).seconds);
    joules_ += sign * option(node).joules;
  }

  void load_hop(int datum, int device, Direction direction, double sign) {
    const int link = workload_.platform.devices[device].link;
    add(data_[datum].window, memories_ + static_cast<size_t>(2 * link + direction),
        sign * workload_.hop_seconds(datum, device, direction));
    joules_ += sign * workload_.data[datum].bytes * workload_.platform.links[link].joules_per_byte;
  }

  [[nodiscard]] int source_of(int datum) const {
    const int producer = workload_.data[datum].producer;
    return producer == none ? host_memory : option(producer).memory;
  }

  void load_datum(int datum, double sign) {
    const int source = source_of(datum);
    bool leaves = false;
    for (int memory = 0; memory < static_cast<int>(memories_); ++memory) {
      if (memory == source || readers_[datum * memories_ + memory] == 0) continue;
      leaves = true;
      if (memory != host_memory) load_hop(datum, memory, inward, sign);
    }
    if (leaves && source != host_memory) load_hop(datum, source, outward, sign);
  }

  // A window lasts about as long as its busiest resource; the others hide only partly behind it.
  [[nodiscard]] double length_of(size_t window) const {
    double sum = 0;
    for (size_t resource = 0; resource < resources_; ++resource) {
      const double square =
          loads_[window * resources_ + resource] * loads_[window * resources_ + resource];
      sum += square * square;
    }
    return std::sqrt(std::sqrt(sum));
  }

  // Half of the moves join a neighbour.
  int propose(int node, Random& random) const {
    const Workload::Node& own = workload_.nodes[node];
    const size_t edges = own.needs.size() + own.successors.size();
    const int pick = random.below(2 * edges);
    if (pick < static_cast<int>(edges)) {
      const int other =
          (pick < std::ssize(own.needs) ? own.needs[pick] : own.successors[pick - own.needs.size()])
              .node;
      for (int index = 0; other != none && index < std::ssize(own.options); ++index)
        if (own.options[index].device == option(other).device) return index;
    }
    return random.below(own.options.size());
  }

  void move_readers(int node, int from, int to) {
    for (const int datum : nodes_[node].reads) {
      --readers_[datum * memories_ + from];
      ++readers_[datum * memories_ + to];
    }
  }

  void try_move(int node, double temperature, Random& random) {
    const int before = options_[node];
    const int after = propose(node, random);
    if (after == before) return;
    const int from = option(node).memory;
    const int to = workload_.nodes[node].options[after].memory;
    changing_.clear();
    if (from != to) {
      changing_ = nodes_[node].writes;
      for (const int datum : nodes_[node].reads)
        if (readers_[datum * memories_ + from] == 1 || readers_[datum * memories_ + to] == 0)
          changing_.push_back(datum);
    }

    const double joules_before = joules_;
    undo_.clear();
    touched_.clear();
    load_node(node, -1);
    for (const int datum : changing_) load_datum(datum, -1);
    options_[node] = after;
    move_readers(node, from, to);
    load_node(node, 1);
    for (const int datum : changing_) load_datum(datum, 1);

    double worsening = (joules_ - joules_before) * settings_.seconds_per_joule;
    for (const int window : touched_) worsening += length_of(window) - lengths_[window];
    if (random.accepts(worsening, temperature)) {
      for (const int window : touched_) lengths_[window] = length_of(window);
      return;
    }
    for (; !undo_.empty(); undo_.pop_back()) loads_[undo_.back().first] = undo_.back().second;
    options_[node] = before;
    move_readers(node, to, from);
    joules_ = joules_before;
  }

  const Workload& workload_;
  PartitionSettings settings_;
  size_t memories_;
  size_t resources_;  // the lanes, then each direction of each link
  std::vector<int> options_;
  std::vector<Node> nodes_;
  std::vector<Datum> data_;
  std::vector<int> readers_;     // by datum and memory
  std::vector<double> lengths_;  // by window
  std::vector<double> loads_;    // by window and resource
  double joules_ = 0;

  // Of the current move.
  std::vector<int> changing_;
  std::vector<int> touched_;
  std::vector<std::pair<size_t, double>> undo_;
};

}  // namespace

std::vector<int> partition(const Workload& workload, const std::vector<int>& order,
                           std::vector<int> options, const PartitionSettings& settings,
                           Random& random) {
  return Partitioner(workload, order, std::move(options), settings).anneal(random);
}

}  // namespace taskrun
