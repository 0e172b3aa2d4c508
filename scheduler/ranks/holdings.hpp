// Which points of a buffer a rank needs, and which it keeps room for.
#pragma once

#include <vector>

#include "scheduler/placement.hpp"

namespace taskrun {

// In blocks of this width. Both are all blocks where the dimension is not divided.
BlockRange own_blocks(const Problem& problem, int dimension, std::int64_t width, int rank);
// Its own and its ghosts, as rising ranges.
std::vector<BlockRange> blocks_in_reach(const Problem& problem, int buffer, std::int64_t width,
                                        int rank);
// Those, or all of a buffer that is gathered.
std::vector<BlockRange> needed_blocks(const Problem& problem, int buffer, std::int64_t width,
                                      int rank);

// From the first to the last that this rank needs.
BlockRange held_blocks(const Problem& problem, const Placement& placement, int buffer);

// Calls visit(rank, blocks) for each rank that owns some of the blocks, in their order.
template <class Visit>
void for_each_owner(const Problem& problem, int dimension, std::int64_t width, BlockRange blocks,
                    const Visit& visit) {
  const std::vector<std::int64_t>& cuts = problem.dimensions[dimension].cuts;
  for (auto rank = static_cast<int>(std::ranges::upper_bound(cuts, blocks.first * width) -
                                    cuts.begin() - 1);
       rank < problem.ranks() && cuts[rank] < blocks.end * width; ++rank)
    if (const BlockRange some = own_blocks(problem, dimension, width, rank).within(blocks);
        some.size() > 0)
      visit(rank, some);
}

}  // namespace taskrun
