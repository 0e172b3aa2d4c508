#include "scheduler/ranks/holdings.hpp"

namespace taskrun {

BlockRange own_blocks(const Problem& problem, int dimension, std::int64_t width, int rank) {
  const BlockRange points = problem.points_of(rank, dimension);
  return {divide_up(points.first, width), divide_up(points.end, width)};
}

std::vector<BlockRange> blocks_in_reach(const Problem& problem, int buffer, std::int64_t width,
                                        int rank) {
  const Buffer& declared = problem.buffers[buffer];
  const BlockRange all{0, divide_up(problem.extent(buffer).points, width)};
  const BlockRange own = own_blocks(problem, declared.split_dimension(), width, rank);
  if (own.size() == 0) return {own};
  const std::int64_t edge = divide_up(declared.ghosts, width);
  const BlockRange seen{own.first - edge, own.end + edge};
  if (!declared.ghosts_wrap) return {seen.within(all)};
  if (seen.size() >= all.size()) return {all};
  std::vector<BlockRange> ranges;
  for (const std::int64_t turn : {-all.end, std::int64_t{0}, all.end})
    if (seen.shifted(turn).overlaps(all)) ranges.push_back(seen.shifted(turn).within(all));
  return ranges;
}

std::vector<BlockRange> needed_blocks(const Problem& problem, int buffer, std::int64_t width,
                                      int rank) {
  if (!problem.buffers[buffer].is_gathered) return blocks_in_reach(problem, buffer, width, rank);
  return {{0, divide_up(problem.extent(buffer).points, width)}};
}

BlockRange held_blocks(const Problem& problem, const Placement& placement, int buffer) {
  const int dimension = problem.buffers[buffer].split_dimension();
  const Tiling& tiling = placement.tiling(dimension);
  if (!problem.is_divided(dimension)) return tiling.all();
  const std::vector<BlockRange> ranges =
      needed_blocks(problem, buffer, tiling.block_width, problem.rank);
  return {ranges.front().first, ranges.back().end};
}

}  // namespace taskrun
