#include "scheduler/teams.hpp"

#include <cmath>

#include "scheduler/plan.hpp"

namespace taskrun {
namespace {

constexpr double usable_share_when_streaming = 0.8;

class TeamPlacer {
 public:
  TeamPlacer(const Team& team, const Brief& brief, const Usage& usage)
      : team_(team),
        brief_(brief),
        problem_(brief.problem),
        usage_(usage),
        by_weight_(team.members) {
    std::stable_sort(by_weight_.begin(), by_weight_.end(),
                     [](const auto& a, const auto& b) { return a.weight > b.weight; });
    device_of_task_.assign(problem_.tasks.size(), whole_team);
    for (const auto& entry : usage.tasks)
      device_of_task_[entry.first] = loner_for(problem_.tasks[entry.first]);
    for (int dimension = 0; dimension < std::ssize(problem_.dimensions); ++dimension)
      widths_.push_back(wanted_width(dimension));
  }

  Placement place() && {
    Placement placement = brief_.blank_placement();
    for (int device = 0; device < brief_.devices(); ++device)
      placement.streams[device] = count_memory(device);
    std::vector<int> team_shares;  // by dimension
    for (int dimension = 0; dimension < std::ssize(problem_.dimensions); ++dimension) {
      std::vector<int> devices;
      placement.tilings.push_back(cut(dimension, devices));
      cut_edges(dimension, placement.tilings.back(), devices);
      const bool is_split = devices.front() != devices.back();
      team_shares.push_back(is_split ? static_cast<int>(placement.shares.size()) : devices.front());
      if (is_split) placement.shares.push_back(std::move(devices));
    }
    for (const auto& entry : usage_.tasks) {
      const int dimension = problem_.tasks[entry.first].dimension;
      const int loner = device_of_task_[entry.first];
      placement.share_of_task[entry.first] = loner != whole_team ? loner
                                             : dimension < 0     ? leader()
                                                                 : team_shares[dimension];
      choose_variants(entry.first, placement);
    }
    return placement;
  }

 private:
  static constexpr int whole_team = -1;

  [[nodiscard]] int leader() const { return by_weight_.front().device; }

  [[nodiscard]] int loner_for(const Task& task) const {
    const auto can = [&](const Team::Member& member) { return brief_.allows(task, member.device); };
    if (std::all_of(by_weight_.begin(), by_weight_.end(), can)) return whole_team;
    if (const auto able = std::find_if(by_weight_.begin(), by_weight_.end(), can);
        able != by_weight_.end())
      return able->device;
    int device = 0;
    while (!brief_.allows(task, device)) ++device;  // the planner has checked that one does
    return device;
  }

  [[nodiscard]] std::int64_t wanted_width(int dimension) const {
    const std::int64_t heaviest = usage_.block_width(brief_, dimension, leader());
    const std::int64_t lightest = usage_.block_width(brief_, dimension, by_weight_.back().device);
    if (heaviest == lightest || team_.width_compromise == 0) return heaviest;
    const double between =
        std::lerp(std::log2(heaviest), std::log2(lightest), team_.width_compromise);
    return std::int64_t{1} << std::llround(between);
  }

  [[nodiscard]] double padded_bytes(int buffer) const {
    constexpr double alignment_allowance = 4096;
    const int dimension = problem_.buffers[buffer].split_dimension();
    if (dimension < 0) return slab_alignment;
    const std::int64_t points = problem_.dimensions[dimension].size;
    const std::int64_t padded =
        divide_up(problem_.own_points(dimension).size(), widths_[dimension]) * widths_[dimension];
    return problem_.bytes(buffer) * static_cast<double>(padded) / static_cast<double>(points) +
           alignment_allowance;
  }

  // Gives whether the device must stream, and if so limits the tiles to what its slots hold.
  bool count_memory(int device) {
    const DeviceInfo& info = brief_.platform.devices[device];
    if (!info.own_memory) return false;
    double weight = 0;
    double stretch = 1;
    for (const Team::Member& member : team_.members) {
      if (member.device != device) continue;
      weight = member.weight;
      stretch = member.stretch;
    }
    std::vector<double> share(problem_.buffers.size());
    for (const auto& entry : usage_.tasks) {
      const int loner = device_of_task_[entry.first];
      const double own = loner == device ? 1 : loner == whole_team ? weight : 0;
      if (own == 0) continue;
      for (const int buffer : problem_.tasks[entry.first].buffers)
        share[buffer] = std::max(share[buffer], own);
    }
    double held = 0;
    double touched = 0;
    for (const int buffer : usage_.buffers) {
      if (share[buffer] == 0 || problem_.buffers[buffer].lender == info.name) continue;
      held += share[buffer] * padded_bytes(buffer);
      touched += padded_bytes(buffer);
    }
    const double room = static_cast<double>(info.memory_bytes) - problem_.gpu_table_bytes();
    if (held <= room) return false;
    constexpr double least = 1.0 / (1 << 16);
    largest_tile_ =
        std::clamp(stretch * usable_share_when_streaming * room / (streaming_slots * touched),
                   least, largest_tile_);
    return true;
  }

  // `devices` gets the device of each tile.
  Tiling cut(int dimension, std::vector<int>& devices) const {
    const std::int64_t points = problem_.own_points(dimension).size();
    const auto fitting = static_cast<std::int64_t>(largest_tile_ * static_cast<double>(points));
    std::int64_t width = widths_[dimension];
    const bool is_free =
        brief_.options.block_width == 0 && problem_.dimensions[dimension].block_width == 0;
    if (is_free && largest_tile_ < 1) {  // slots need tiles of a few blocks
      constexpr std::int64_t blocks_in_a_tile = 8;
      width = std::clamp(fitting / blocks_in_a_tile / block_multiple * block_multiple,
                         block_multiple, width);
    }
    const double bytes = usage_.bytes_along[dimension];
    const bool is_small = bytes < 2 * smallest_tile_bytes && largest_tile_ == 1;
    if (bytes == 0 || (is_small && brief_.options.tiles == 0)) {
      devices = {leader()};
      return Tiling::even(problem_, dimension, width, 1);
    }
    if (brief_.options.tiles > 0) {
      Tiling even = Tiling::even(problem_, dimension, width, brief_.options.tiles);
      share_out(even.tiles(), [&](const Team::Member& member, std::int64_t end) {
        devices.resize(end, member.device);
      });
      return even;
    }

    Tiling tiling = Tiling::even(problem_, dimension, width, 1);
    tiling.cuts.pop_back();
    share_out(divide_up(points, width), [&](const Team::Member& member, std::int64_t end) {
      const std::int64_t first = tiling.cuts.back();
      const std::int64_t blocks = tiling.cuts.front() + end - first;
      const auto worthwhile =
          static_cast<std::int64_t>(member.weight * bytes / smallest_tile_bytes);
      std::int64_t tiles = std::clamp<std::int64_t>(worthwhile, 1, member.tiles);
      if (largest_tile_ < 1)
        tiles = std::max(tiles, divide_up(blocks, std::max<std::int64_t>(fitting / width, 1)));
      tiles = std::min(tiles, blocks);
      for (std::int64_t tile = 1; tile <= tiles; ++tile) {
        tiling.cuts.push_back(first + blocks * tile / tiles);
        devices.push_back(member.device);
      }
    });
    return tiling;
  }

  // The tiles between them can then work while the halos travel.
  void cut_edges(int dimension, Tiling& tiling, std::vector<int>& devices) const {
    constexpr std::int64_t least_edges_in_a_tile = 8;  // a fused step computes a rim for each
    const std::int64_t edge =
        divide_up(problem_.dimensions[dimension].edge_points, tiling.block_width);
    if (edge == 0 || brief_.options.tiles > 0 || largest_tile_ < 1) return;
    const auto is_long = [&](int tile) {
      return tiling.tile(tile).size() >= least_edges_in_a_tile * edge;
    };
    if (tiling.own().end < tiling.all().end && is_long(tiling.tiles() - 1)) {
      tiling.cuts.insert(tiling.cuts.end() - 1, tiling.own().end - edge);
      devices.push_back(devices.back());
    }
    if (tiling.own().first > 0 && is_long(0)) {
      tiling.cuts.insert(tiling.cuts.begin() + 1, tiling.own().first + edge);
      devices.insert(devices.begin(), devices.front());
    }
  }

  // Calls give(member, the end of its run) for each member in turn.
  template <class Give>
  void share_out(std::int64_t count, const Give& give) const {
    double given = 0;
    for (const Team::Member& member : team_.members) {
      given += member.weight;
      give(member,
           &member == &team_.members.back()
               ? count
               : std::min<std::int64_t>(count, std::llround(given * static_cast<double>(count))));
    }
  }

  void choose_variants(int index, Placement& placement) const {
    const Task& task = problem_.tasks[index];
    const Tiling& tiling = placement.tiling(task.dimension);
    const std::vector<int>& devices = placement.devices_of(index);
    for (int tile = 0; tile < std::ssize(devices); ++tile) {
      if (tile > 0 && devices[tile] == devices[tile - 1]) continue;
      const DeviceInfo& info = brief_.platform.devices[devices[tile]];
      const auto outcome = [&](int variant) {
        const Estimate own =
            estimate(task, variant, info, tiling.portion(problem_.precision, tile));
        return Outcome{own.seconds, own.joules + own.seconds * idle_watts(brief_.platform)};
      };
      std::optional<int> best;
      brief_.for_each_variant(task, devices[tile], [&](int variant) {
        if (!best || Goal{brief_.goal.objective}.prefers(outcome(variant), outcome(*best)))
          best = variant;
      });
      if (best && *best != default_variant(task, info))
        placement.variants[{index, devices[tile]}] = *best;
    }
  }

  const Team& team_;
  const Brief& brief_;
  const Problem& problem_;
  const Usage& usage_;
  std::vector<Team::Member> by_weight_;
  std::vector<int> device_of_task_;
  std::vector<std::int64_t> widths_;  // by dimension
  double largest_tile_ = 1;           // as a part of its dimension
};

}  // namespace

Placement place_on(const Team& team, const Brief& brief, const Usage& usage) {
  return TeamPlacer(team, brief, usage).place();
}

}  // namespace taskrun
