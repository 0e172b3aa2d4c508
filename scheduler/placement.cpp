#include "scheduler/placement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "scheduler/estimate.hpp"

namespace taskrun {
namespace {

constexpr double segment_seconds = 14e-6;  // StarPU's cost for a task
constexpr double copy_seconds = 15e-6;     // and for a transfer
constexpr double smallest_tile_bytes = 1 << 20;
constexpr int most_chosen_tiles = 128;
constexpr double usable_share_when_streaming = 0.8;

// A CPU wants a level of a block to stay in its first cache; a GPU wants long runs of memory.
constexpr std::int64_t cpu_block_width = 32;
constexpr std::int64_t cuda_block_width = 512;
// One-dimensional buffers are contiguous at any width, and wide blocks mean few partial sums.
constexpr std::int64_t vector_block_width = 1024;

bool can_run(const Task& task, const DeviceInfo& device) {
  return device.takes_tasks && device.matches(task.device) &&
         task.codelet->implementation(device.kind) != nullptr;
}

[[noreturn]] void refuse_task(const Task& task, const Platform& platform) {
  std::string offered;
  bool pin_found = false;
  for (const DeviceInfo& device : platform.devices) {
    if (!device.takes_tasks) continue;
    offered += (offered.empty() ? "" : ", ") + device.name;
    pin_found |= device.matches(task.device);
  }
  if (!pin_found)
    refuse(task.place, "the task is pinned to '{}', but this run has only {}", task.device,
           offered);
  refuse(task.place, "{} has no implementation for {}", task.codelet->name,
         task.device.empty() ? offered : task.device);
}

struct Usage {
  std::vector<std::pair<int, double>> tasks;  // with the times that each runs
  std::vector<int> buffers;
  std::vector<double> bytes_along;  // by dimension
  std::vector<bool> has_rows;       // by dimension: some buffer along it has more dimensions
};

Usage usage_of(const Problem& problem) {
  Usage usage{.tasks = {},
              .buffers = {},
              .bytes_along = std::vector<double>(problem.dimensions.size()),
              .has_rows = std::vector<bool>(problem.dimensions.size())};
  std::vector<bool> used(problem.buffers.size());
  problem.for_each_task(problem.steps, [&](int task, double times) {
    usage.tasks.emplace_back(task, times);
    for (const int buffer : problem.tasks[task].buffers) used[buffer] = true;
  });
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    const int dimension = problem.buffers[buffer].split_dimension();
    if (dimension >= 0 && problem.buffers[buffer].dimensions.size() > 1)
      usage.has_rows[dimension] = true;
    if (!used[buffer]) continue;
    usage.buffers.push_back(buffer);
    if (dimension >= 0) usage.bytes_along[dimension] += problem.bytes(buffer);
  }
  return usage;
}

// One way to run the graph: mainly on `team`, devices of one kind.
class Candidate {
 public:
  Candidate(const Problem& problem, const Platform& platform, const Usage& usage,
            const PlacementOptions& options, std::vector<int> team)
      : problem_(problem),
        platform_(platform),
        usage_(usage),
        options_(options),
        team_(std::move(team)),
        device_of_task_(problem.tasks.size(), whole_team) {
    for (const auto& entry : usage.tasks) assign(entry.first);
    count_memory();
  }

  [[nodiscard]] Placement best() const {
    const std::int64_t fewest = std::max(std::ssize(team_), tiles_to_fit());
    std::int64_t tiles = options_.tiles > 0 ? options_.tiles : fewest;
    double seconds = estimate(tiles);
    if (options_.tiles == 0 && leader().own_memory) {
      for (std::int64_t more = 2 * fewest; more <= most_chosen_tiles; more *= 2) {
        if (const double with_more = estimate(more); with_more < seconds) {
          seconds = with_more;
          tiles = more;
        }
      }
    }
    Placement placement = with_tiles(tiles);
    placement.seconds = seconds;
    return placement;
  }

 private:
  static constexpr int whole_team = -1;

  [[nodiscard]] const DeviceInfo& leader() const { return platform_.devices[team_.front()]; }
  [[nodiscard]] double team_size() const { return static_cast<double>(team_.size()); }

  void assign(int index) {
    const Task& task = problem_.tasks[index];
    const auto takes_it = [&](int device) { return can_run(task, platform_.devices[device]); };
    if (std::all_of(team_.begin(), team_.end(), takes_it)) return;
    for (int device = 0; device < std::ssize(platform_.devices); ++device) {
      if (!takes_it(device)) continue;
      device_of_task_[index] = device;
      return;
    }
    refuse_task(task, platform_);
  }

  void count_memory() {
    held_bytes_.assign(platform_.devices.size(), 0);
    for (int device = 0; device < std::ssize(platform_.devices); ++device) {
      if (!platform_.devices[device].own_memory) continue;
      const bool in_team = std::find(team_.begin(), team_.end(), device) != team_.end();
      std::vector<double> share(problem_.buffers.size());
      for (const auto& entry : usage_.tasks) {
        const int assigned = device_of_task_[entry.first];
        if (assigned != device && !(assigned == whole_team && in_team)) continue;
        for (const int buffer : problem_.tasks[entry.first].buffers)
          share[buffer] = std::max(share[buffer], assigned == device ? 1 : 1 / team_size());
      }
      for (const int buffer : usage_.buffers)
        held_bytes_[device] += share[buffer] * padded_bytes(buffer);
    }
  }

  [[nodiscard]] double padded_bytes(int buffer) const {
    constexpr double alignment_allowance = 4096;
    const int dimension = problem_.buffers[buffer].split_dimension();
    if (dimension < 0) return 256;
    const std::int64_t points = problem_.dimensions[dimension].size;
    const std::int64_t padded = divide_up(points, block_width(dimension)) * block_width(dimension);
    return problem_.bytes(buffer) * static_cast<double>(padded) / static_cast<double>(points) +
           alignment_allowance;
  }

  [[nodiscard]] bool streams(int device) const {
    return held_bytes_[device] > static_cast<double>(platform_.devices[device].memory_bytes);
  }

  [[nodiscard]] std::int64_t tiles_to_fit() const {
    constexpr double most = 1 << 16;
    double tiles = 1;
    for (int device = 0; device < std::ssize(platform_.devices); ++device) {
      if (!streams(device)) continue;
      const double room =
          usable_share_when_streaming * static_cast<double>(platform_.devices[device].memory_bytes);
      tiles = std::max(tiles, team_size() * streaming_slots * held_bytes_[device] / room);
    }
    return static_cast<std::int64_t>(std::ceil(std::min(tiles, most)));
  }

  [[nodiscard]] std::int64_t block_width(int dimension) const {
    if (options_.block_width > 0) return options_.block_width;
    const std::int64_t wanted = !usage_.has_rows[dimension]         ? vector_block_width
                                : leader().kind == DeviceKind::cuda ? cuda_block_width
                                                                    : cpu_block_width;
    const std::int64_t points = problem_.dimensions[dimension].size;
    return std::min(wanted, divide_up(points, block_multiple) * block_multiple);
  }

  [[nodiscard]] Tiling tiling(int dimension, std::int64_t tiles) const {
    if (options_.tiles == 0) {
      const auto worthwhile =
          static_cast<std::int64_t>(usage_.bytes_along[dimension] / smallest_tile_bytes);
      tiles = std::min(tiles, std::max(worthwhile, tiles_to_fit()));
    }
    if (usage_.bytes_along[dimension] == 0) tiles = 1;
    const std::int64_t points = problem_.dimensions[dimension].size;
    std::int64_t width = block_width(dimension);
    if (options_.block_width == 0 && tiles_to_fit() > 1) {  // slots need even tiles of a few blocks
      constexpr std::int64_t blocks_in_a_tile = 8;
      const std::int64_t fitting = points / (tiles_to_fit() * blocks_in_a_tile);
      width = std::clamp(fitting / block_multiple * block_multiple, block_multiple, width);
    }
    if (options_.tiles == 0 && tiles_to_fit() > 1) {  // the largest tile must fit, not the mean
      const std::int64_t blocks = divide_up(points, width);
      tiles =
          std::max(tiles, divide_up(blocks, std::max<std::int64_t>(blocks / tiles_to_fit(), 1)));
    }
    return Tiling::even(points, width, tiles);
  }

  // Uploads, compute and downloads overlap, but for one tile at each end.
  [[nodiscard]] double estimate(std::int64_t tiles) const {
    std::vector<double> cuts(problem_.dimensions.size());
    for (int dimension = 0; dimension < std::ssize(problem_.dimensions); ++dimension)
      cuts[dimension] = tiling(dimension, tiles).tiles();
    const auto cuts_along = [&](int dimension) { return dimension < 0 ? 1 : cuts[dimension]; };

    double compute = 0;
    for (const auto& [index, times] : usage_.tasks) {
      const Task& task = problem_.tasks[index];
      const int assigned = device_of_task_[index];
      const double parts = cuts_along(task.dimension);
      const double side_by_side = assigned == whole_team ? std::min(parts, team_size()) : 1;
      const DeviceInfo& device = assigned == whole_team ? leader() : platform_.devices[assigned];
      compute += times * parts / side_by_side *
                 (estimate_seconds(task.cost, device, 1 / parts) +
                  (side_by_side > 1 ? segment_seconds : 0));
    }
    if (!leader().own_memory) return segment_seconds + compute;

    double up = 0;
    double down = 0;
    double depth = 1;
    for (const int index : usage_.buffers) {
      const Buffer& buffer = problem_.buffers[index];
      if (options_.resident && !streams(team_.front())) break;
      const double parts = cuts_along(buffer.split_dimension());
      const double seconds =
          (problem_.bytes(index) / leader().link_rate + parts * copy_seconds) / team_size();
      up += buffer.is_input ? seconds : 0;
      down += buffer.is_output ? seconds : 0;
      depth = std::max(depth, parts / team_size());
    }
    const double longest = std::max({up, compute, down});
    return longest + (up + compute + down - longest) / depth + depth * segment_seconds;
  }

  [[nodiscard]] Placement with_tiles(std::int64_t tiles) const {
    Placement placement;
    placement.resident = options_.resident;
    for (int dimension = 0; dimension < std::ssize(problem_.dimensions); ++dimension)
      placement.tilings.push_back(tiling(dimension, tiles));
    for (int device = 0; device < std::ssize(platform_.devices); ++device) {
      placement.streams.push_back(streams(device));
      placement.shares.push_back({device});
    }
    placement.share_of_task.assign(problem_.tasks.size(), 0);
    std::map<int, int> team_share_by_tiles;
    for (const auto& entry : usage_.tasks) {
      const int assigned = device_of_task_[entry.first];
      const int parts = placement.tiling(problem_.tasks[entry.first].dimension).tiles();
      int& share = placement.share_of_task[entry.first];
      share = assigned == whole_team ? team_.front() : assigned;
      if (assigned != whole_team || team_.size() == 1 || parts == 1) continue;

      const auto [known, is_new] = team_share_by_tiles.emplace(parts, placement.shares.size());
      share = known->second;
      if (!is_new) continue;
      std::vector<int>& devices = placement.shares.emplace_back();
      for (size_t tile = 0; tile < static_cast<size_t>(parts); ++tile)
        devices.push_back(team_[tile * team_.size() / parts]);
    }
    return placement;
  }

  const Problem& problem_;
  const Platform& platform_;
  const Usage& usage_;
  const PlacementOptions& options_;
  std::vector<int> team_;
  std::vector<int> device_of_task_;
  std::vector<double> held_bytes_;  // by device with its own memory, if nothing streams
};

}  // namespace

Placement place(const Problem& problem, const Platform& platform, const PlacementOptions& options) {
  std::map<DeviceKind, std::vector<int>> by_kind;
  for (int device = 0; device < std::ssize(platform.devices); ++device)
    if (platform.devices[device].takes_tasks)
      by_kind[platform.devices[device].kind].push_back(device);

  const Usage usage = usage_of(problem);
  Placement best;
  best.seconds = std::numeric_limits<double>::infinity();
  const auto consider = [&](std::vector<int> team) {
    Placement placement = Candidate(problem, platform, usage, options, std::move(team)).best();
    if (placement.seconds < best.seconds || best.shares.empty()) best = std::move(placement);
  };
  for (const auto& entry : by_kind) {
    consider({entry.second.front()});
    if (entry.second.size() > 1) consider(entry.second);
  }
  return best;
}

}  // namespace taskrun
