// What a policy decides: how dimensions are cut, and which device runs each tile of each task.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graphs/blocks.hpp"
#include "graphs/problem.hpp"

namespace taskrun {

// A streaming device holds one tile that arrives, one that it works on and one that leaves.
constexpr int streaming_slots = 3;

struct Tiling {
  std::int64_t block_width = 1;          // points
  std::vector<std::int64_t> cuts{0, 1};  // in blocks; tile t lies between cuts t and t + 1

  // At most `tiles` tiles, as even as whole blocks allow.
  static Tiling even(std::int64_t points, std::int64_t block_width, std::int64_t tiles) {
    const std::int64_t blocks = divide_up(points, block_width);
    tiles = std::min(tiles, blocks);
    Tiling tiling{block_width, {}};
    for (std::int64_t tile = 0; tile <= tiles; ++tile) tiling.cuts.push_back(blocks * tile / tiles);
    return tiling;
  }

  [[nodiscard]] int tiles() const { return static_cast<int>(cuts.size()) - 1; }
  [[nodiscard]] BlockRange tile(int index) const { return {cuts[index], cuts[index + 1]}; }
  [[nodiscard]] BlockRange all() const { return {0, cuts.back()}; }
};

struct Placement {
  std::vector<Tiling> tilings;  // by dimension
  // A share gives the device of each tile, or one device for all of them.
  std::vector<std::vector<int>> shares;
  std::vector<int> share_of_task;
  std::vector<bool> streams;  // by device: it holds a few tiles at a time, not whole buffers
  bool resident = false;      // outputs stay where they were computed until the host reads them
  double seconds = 0;         // estimated

  // A scalar's dimension, -1, has one block of one point.
  [[nodiscard]] const Tiling& tiling(int dimension) const {
    static const Tiling scalar;
    return dimension < 0 ? scalar : tilings[dimension];
  }

  [[nodiscard]] BlockLayout layout(const Problem& problem, int buffer) const {
    const Tiling& cut = tiling(problem.buffers[buffer].split_dimension());
    if (problem.buffers[buffer].one_per_block) return {.points = cut.all().end};
    const Extent extent = problem.extent(buffer);
    return {extent.rows, extent.points, cut.block_width};
  }
};

struct PlacementOptions {
  std::int64_t block_width = 0;  // 0: the policy chooses
  int tiles = 0;                 // 0: the policy chooses
  bool resident = false;         // the inputs are on their devices already, and outputs stay there
};

// Puts the graph on the kind of device where it should finish first, spread over those devices
// if that pays. Tasks that cannot run there go to the first device that can take them.
Placement place(const Problem& problem, const Platform& platform, const PlacementOptions& options);

}  // namespace taskrun
