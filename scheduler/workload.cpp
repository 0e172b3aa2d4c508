#include "scheduler/workload.hpp"

#include "scheduler/plan.hpp"

namespace taskrun {
namespace {

constexpr int none = Workload::none;

class Builder {
 public:
  Builder(const Brief& brief, const Placement& cut)
      : brief_(brief),
        problem_(brief.problem),
        cut_(cut),
        workload_{brief.platform, brief.roster},
        contents_(problem_.buffers.size()) {
    workload_.nodes.reserve(problem_.tasks.size());
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer) {
      const Tiling& tiling = tiling_of(buffer);
      for (int tile = 0; tile < tiling.tiles(); ++tile) {
        contents_[buffer].push_back({.room = static_cast<int>(workload_.room_bytes.size())});
        workload_.room_bytes.push_back(
            static_cast<double>(tiling.tile(tile).size() * cut.block_bytes(problem_, buffer)));
      }
    }
  }

  Workload build() && {
    add_steps(problem_.steps);
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer) {
      if (!problem_.buffers[buffer].is_output || stays(buffer)) continue;
      for (Content& content : contents_[buffer])
        if (content.writer != none)
          workload_.nodes[content.writer].sends.push_back(
              {none, datum_of(content, workload_.room_bytes[content.room], 1)});
    }
    merge_companions();
    workload_.link_successors();
    if (every_memory_holds_all()) workload_.room_bytes.clear();
    return std::move(workload_);
  }

 private:
  // Of one tile of a buffer.
  struct Content {
    int room;
    int writer = none;
    std::vector<int> readers{};
    std::vector<int> data{};  // one for each way in which it is read
  };

  struct Reading {
    int buffer, tile, node;
    double bytes;
  };

  struct OpenLoop {
    int first_node;
    double times;                    // that its body runs
    std::vector<Reading> exposed{};  // what its first iteration reads from before the loop
  };

  [[nodiscard]] const Tiling& tiling_of(int buffer) const {
    return cut_.tiling(problem_.buffers[buffer].split_dimension());
  }
  // A policy sees no way to or from the host for such a buffer. The simulator knows where it is.
  [[nodiscard]] bool stays(int buffer) const {
    const std::string& lender = problem_.buffers[buffer].lender;
    return cut_.keeps(problem_, buffer) || (!lender.empty() && lender != host_lender);
  }
  [[nodiscard]] double times() const { return loops_.empty() ? 1 : loops_.back().times; }

  void add_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (step.is_loop())
        add_loop(problem_.loops[step.index]);
      else
        add_task(step.index);
    }
  }

  void add_loop(const Loop& loop) {
    loops_.push_back({workload_.size(), times() * static_cast<double>(loop.count)});
    add_steps(loop.steps);
    for (const std::vector<int>& rotation : loop.rotations)
      for (size_t i = 1; i < rotation.size(); ++i)
        std::swap(contents_[rotation[i - 1]], contents_[rotation[i]]);

    const OpenLoop& open = loops_.back();
    for (const Reading& reading : open.exposed) {
      Content& content = contents_[reading.buffer][reading.tile];
      if (content.writer < open.first_node || content.writer == reading.node) continue;
      const int datum = datum_of(content, reading.bytes, open.times);
      if (content.writer < reading.node) {
        need(reading.node, {content.writer, datum});
      } else {
        need(content.writer, {reading.node, none});
        workload_.nodes[content.writer].sends.push_back({reading.node, datum});
      }
    }
    loops_.pop_back();
  }

  // All tiles read before any writes: none of them waits for another.
  void add_task(int index) {
    const Task& task = problem_.tasks[index];
    const Tiling& tiling = cut_.tiling(task.dimension);
    const int first = workload_.size();
    for (int tile = 0; tile < tiling.tiles(); ++tile) {
      workload_.nodes.push_back({index, tile, options_of(task, tiling, tile)});
      workload_.nodes.back().needs.reserve(task.buffers.size());
      workload_.nodes.back().rooms.reserve(task.buffers.size());
      for (size_t port = 0; port < task.buffers.size(); ++port)
        if (task.codelet->port(port).access != Access::write) add_reads(task, port, tile);
    }
    for (int tile = 0; tile < tiling.tiles(); ++tile) {
      for (size_t port = 0; port < task.buffers.size(); ++port) {
        if (task.codelet->port(port).access == Access::read) continue;
        std::vector<Content>& tiles = contents_[task.buffers[port]];
        for (int written = 0; written < std::ssize(tiles); ++written)
          if (task.dimension < 0 || written == tile) write(tiles[written], first + tile, first);
      }
    }
  }

  [[nodiscard]] std::vector<Workload::Option> options_of(const Task& task, const Tiling& tiling,
                                                         int tile) const {
    std::vector<Workload::Option> options;
    options.reserve(brief_.devices());
    for (int device = 0; device < brief_.devices(); ++device) {
      const DeviceInfo& info = brief_.platform.devices[device];
      brief_.for_each_variant(task, device, [&](int variant) {
        const Estimate own =
            estimate(task, variant, info, tiling.portion(problem_.precision, tile));
        options.push_back({device, memory_of(brief_.platform, device), variant,
                           times() * (own.seconds + info.segment_seconds),
                           times() * (own.joules + own.seconds * info.driver_watts),
                           times() * info.segment_seconds});
      });
    }
    return options;
  }

  void add_reads(const Task& task, size_t binding, int own_tile) {
    const Port& port = task.codelet->port(binding);
    const int buffer = task.buffers[binding];
    const Tiling& tiling = tiling_of(buffer);
    const std::int64_t all = tiling.all().size();
    BlockRange reach = tiling.all();
    int tile = 0;
    bool wraps = false;
    if (port.reach != Reach::whole && task.dimension >= 0 &&
        problem_.buffers[buffer].split_dimension() == task.dimension) {
      const std::int64_t edge = divide_up(task.halo(binding), tiling.block_width);
      reach = {tiling.tile(own_tile).first - edge, tiling.tile(own_tile).end + edge};
      wraps = port.wraps && (reach.first < 0 || reach.end > all);
      for (tile = wraps ? 0 : own_tile; tile > 0 && tiling.tile(tile - 1).overlaps(reach);) --tile;
    }
    for (; tile < tiling.tiles() && (wraps || tiling.tile(tile).overlaps(reach)); ++tile) {
      const BlockRange whole = tiling.tile(tile);
      std::int64_t blocks = whole.shared_with(reach);
      if (wraps)
        blocks += whole.shared_with(reach.shifted(all)) + whole.shared_with(reach.shifted(-all));
      if (blocks > 0)
        read({buffer, tile, workload_.size() - 1,
              static_cast<double>(std::min(blocks, whole.size()) *
                                  cut_.block_bytes(problem_, buffer))});
    }
  }

  void read(const Reading& reading) {
    Content& content = contents_[reading.buffer][reading.tile];
    double times = 1;  // that the writer and this reader run together
    for (OpenLoop& loop : loops_) {
      if (content.writer >= loop.first_node)
        times = loop.times;
      else
        loop.exposed.push_back(reading);
    }
    if (content.writer != none || !stays(reading.buffer))
      need(reading.node, {content.writer, datum_of(content, reading.bytes, times)});
    content.readers.push_back(reading.node);
    workload_.nodes[reading.node].rooms.push_back(content.room);
  }

  void write(Content& content, int node, int first_of_task) {
    for (const int reader : content.readers)
      if (reader < first_of_task) need(node, {reader, none});
    if (content.writer != none && content.writer < first_of_task)
      need(node, {content.writer, none});
    content = {content.room, node};
    workload_.nodes[node].rooms.push_back(content.room);
  }

  int datum_of(Content& content, double bytes, double times) {
    for (const int known : content.data)
      if (workload_.data[known].copies == times && workload_.data[known].bytes == bytes * times)
        return known;
    content.data.push_back(static_cast<int>(workload_.data.size()));
    workload_.data.push_back({bytes * times, times, content.writer});
    return content.data.back();
  }

  void need(int node, Workload::Edge edge) {
    std::vector<Workload::Edge>& needs = workload_.nodes[node].needs;
    const auto covers = [edge](const Workload::Edge& known) {
      return known.node == edge.node && (edge.datum == none || known.datum == edge.datum);
    };
    constexpr std::ptrdiff_t recent =
        64;  // an older twin is harmless, and searching all is quadratic
    if (std::none_of(needs.end() - std::min(std::ssize(needs), recent), needs.end(), covers))
      needs.push_back(edge);
  }

  // Data with one producer and the same readers always travel together. Physics has dozens of such.
  void merge_companions() {
    std::vector<Workload::Datum>& data = workload_.data;
    std::vector<std::vector<int>> journeys(data.size());
    for (size_t datum = 0; datum < data.size(); ++datum)
      journeys[datum].push_back(data[datum].producer);
    for (int node = 0; node < workload_.size(); ++node) {
      for (const Workload::Edge& need : workload_.nodes[node].needs)
        if (need.datum != none) journeys[need.datum].push_back(node);
      for (const Workload::Edge& send : workload_.nodes[node].sends)
        journeys[send.datum].push_back(send.node);
    }
    std::map<std::vector<int>, int> merged_by_journey;
    std::vector<Workload::Datum> merged;
    std::vector<int> new_index(data.size(), none);  // `none` for all but the first of each journey
    for (size_t datum = 0; datum < data.size(); ++datum) {
      const auto [entry, is_new] =
          merged_by_journey.emplace(std::move(journeys[datum]), merged.size());
      if (is_new) {
        merged.push_back({0, 0, data[datum].producer});
        new_index[datum] = entry->second;
      }
      merged[entry->second].bytes += data[datum].bytes;
      merged[entry->second].copies += data[datum].copies;
    }
    data = std::move(merged);
    for (Workload::Node& node : workload_.nodes) {
      for (std::vector<Workload::Edge>* edges : {&node.needs, &node.sends}) {
        std::erase_if(*edges, [&](const Workload::Edge& edge) {
          return edge.datum != none && new_index[edge.datum] == none;
        });
        for (Workload::Edge& edge : *edges)
          edge.datum = edge.datum == none ? none : new_index[edge.datum];
      }
    }
  }

  [[nodiscard]] bool every_memory_holds_all() const {
    double total = 0;
    for (const double bytes : workload_.room_bytes) total += bytes;
    return std::all_of(workload_.platform.devices.begin(), workload_.platform.devices.end(),
                       [total](const DeviceInfo& device) {
                         return !device.own_memory ||
                                total <= static_cast<double>(device.memory_bytes);
                       });
  }

  const Brief& brief_;
  const Problem& problem_;
  const Placement& cut_;
  Workload workload_;
  std::vector<std::vector<Content>> contents_;  // by buffer and tile
  std::vector<OpenLoop> loops_;
};

}  // namespace

void Workload::link_successors() {
  for (int node = 0; node < size(); ++node)
    for (const Edge& need : nodes[node].needs)
      if (need.node != none) nodes[need.node].successors.push_back({node, need.datum});
}

Workload make_workload(const Brief& brief, const Placement& cut) {
  return Builder(brief, cut).build();
}

}  // namespace taskrun
