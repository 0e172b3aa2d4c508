// What a policy decides: how dimensions are cut, and which device runs each tile of each task.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "graphs/blocks.hpp"
#include "graphs/problem.hpp"
#include "scheduler/cost_model.hpp"

namespace taskrun {

// A streaming device holds one tile that arrives, one that it works on and one that leaves.
constexpr int streaming_slots = 3;

struct Tiling {
  std::int64_t block_width = 1;          // points
  std::vector<std::int64_t> cuts{0, 1};  // in blocks; tile t lies between cuts t and t + 1
  std::int64_t all_blocks = 0;           // of all ranks, where the cuts are one rank's

  // At most `tiles` tiles, as even as whole blocks allow.
  static Tiling even(BlockRange points, std::int64_t block_width, std::int64_t tiles) {
    const BlockRange blocks{divide_up(points.first, block_width),
                            divide_up(points.end, block_width)};
    tiles = std::max<std::int64_t>(std::min(tiles, blocks.size()), 1);
    Tiling tiling{block_width, {}};
    for (std::int64_t tile = 0; tile <= tiles; ++tile)
      tiling.cuts.push_back(blocks.first + blocks.size() * tile / tiles);
    return tiling;
  }
  // Of this rank's points.
  static Tiling even(const Problem& problem, int dimension, std::int64_t block_width,
                     std::int64_t tiles) {
    Tiling tiling = even(problem.own_points(dimension), block_width, tiles);
    tiling.all_blocks = divide_up(problem.dimensions[dimension].size, block_width);
    return tiling;
  }

  [[nodiscard]] int tiles() const { return static_cast<int>(cuts.size()) - 1; }
  [[nodiscard]] BlockRange tile(int index) const { return {cuts[index], cuts[index + 1]}; }
  [[nodiscard]] BlockRange own() const { return {cuts.front(), cuts.back()}; }
  [[nodiscard]] BlockRange all() const { return {0, std::max(cuts.back(), all_blocks)}; }
  // That a CPU's thread takes through a chain together: the fewest that nearly fill SIMD groups.
  [[nodiscard]] std::int64_t blocks_in_a_pass() const {
    if (block_width == 1) return fields_in_a_pass;
    std::int64_t blocks = 1;
    while (10 * divide_up(blocks * block_width, block_multiple) * block_multiple >
           13 * blocks * block_width)
      ++blocks;
    return blocks;
  }
  // Both of all tiles for -1, and as a part of all ranks' blocks.
  [[nodiscard]] double share(int index) const {
    return static_cast<double>((index < 0 ? own() : tile(index)).size()) /
           static_cast<double>(all().size());
  }
  [[nodiscard]] Portion portion(Precision precision, int index) const {
    return {precision, share(index), block_width, (index < 0 ? own() : tile(index)).size()};
  }
};

// How a power cap is kept, whatever the timing. Both are by device, and empty without a cap.
struct Roster {
  static constexpr int off_duty = -1;

  std::vector<int> lanes{};  // devices of one lane never work at once; a lane has a member's index
  std::vector<int> threads{};  // the most that a CPU uses

  [[nodiscard]] int lane(int device) const { return lanes.empty() ? device : lanes[device]; }
};

// Unless StarPU decides, each lane and each link keeps the plan's order.
enum class Manner {
  chained,      // tasks join in segments, and data stay where they were last used
  round_trips,  // each task copies its inputs in and its outputs back, and nothing overlaps
  dynamic,      // each task is a StarPU task, and StarPU's own policy picks its device
};

struct Placement {
  std::vector<Tiling> tilings;  // by dimension
  // A share gives the device of each tile, or one device for all of them.
  std::vector<std::vector<int>> shares;
  std::vector<int> share_of_task;
  std::map<std::pair<int, int>, int> variants{};  // by task and device, where not the default
  // Both by task, or empty. Between two loops, tasks run by rising rank.
  std::vector<int> ranks{};
  std::vector<bool> starts_stage{};
  std::vector<bool> streams;  // by device: it holds a few tiles at a time, not whole buffers
  Roster roster{};
  Manner manner = Manner::chained;
  // Inputs are on their devices when the run starts, and outputs stay until the host reads them.
  bool resident = false;
  bool forms_chains = true;  // else every temporary is a whole buffer, as calibration needs
  std::map<std::vector<int>, int> assigned_shares{};  // where `assign` has put them

  // Whether an input or output stays where it was last used. A host decides that for each array.
  [[nodiscard]] bool keeps(const Problem& problem, int buffer) const {
    return problem.is_hosted ? problem.buffers[buffer].is_resident : resident;
  }
  [[nodiscard]] bool joins_tasks() const { return manner == Manner::chained; }
  [[nodiscard]] const std::vector<int>& devices_of(int task) const {
    return shares[share_of_task[task]];
  }
  // One device for all the task's tiles, or one for each. Device d alone is share d.
  void assign(int task, const std::vector<int>& devices) {
    share_of_task[task] = devices.front();
    if (std::count(devices.begin(), devices.end(), devices.front()) == std::ssize(devices)) return;
    const auto [share, is_new] = assigned_shares.emplace(devices, shares.size());
    if (is_new) shares.push_back(devices);
    share_of_task[task] = share->second;
  }
  [[nodiscard]] int variant(const Problem& problem, int task, int index,
                            const DeviceInfo& device) const {
    const auto chosen = variants.find({task, index});
    return chosen != variants.end() ? chosen->second : default_variant(problem.tasks[task], device);
  }

  // A scalar's dimension, -1, has one block of one point.
  [[nodiscard]] const Tiling& tiling(int dimension) const {
    static const Tiling scalar;
    return dimension < 0 ? scalar : tilings[dimension];
  }

  [[nodiscard]] BlockLayout layout(const Problem& problem, int buffer) const {
    const Tiling& cut = tiling(problem.buffers[buffer].split_dimension());
    if (problem.buffers[buffer].one_per_block) return {.points = cut.all().end};
    const Extent extent = problem.extent(buffer);
    if (!problem.buffers[buffer].is_scratch || problem.buffers[buffer].is_fields)
      return {extent.rows, extent.points, cut.block_width};
    const std::int64_t whole_warps = divide_up(cut.block_width, block_multiple) * block_multiple;
    return {extent.rows, cut.all().end * whole_warps, whole_warps};
  }

  [[nodiscard]] std::int64_t block_bytes(const Problem& problem, int buffer) const {
    if (problem.buffers[buffer].is_absent) return 0;
    return layout(problem, buffer).block_elements() * problem.element_bytes(buffer);
  }
};

}  // namespace taskrun
