#include "runtime/files/slabs.hpp"

namespace taskrun {
namespace {

constexpr std::int64_t most_values = 2 << 20;

std::vector<FileSlab> whole_points(const std::vector<std::int64_t>& shape, std::int64_t rows,
                                   BlockRange points, bool is_fields) {
  std::vector<FileSlab> slabs;
  for (std::int64_t point = points.first; point < points.end; point += slabs.back().points) {
    const std::int64_t count = std::clamp<std::int64_t>(most_values / rows, 1, points.end - point);
    Hyperslab place{std::vector<size_t>(shape.size()), {static_cast<size_t>(count)}};
    place.start.front() = point;
    place.count.insert(place.count.end(), shape.begin(), shape.end() - 1);
    slabs.push_back({std::move(place), 0, rows, point, count, is_fields});
  }
  return slabs;
}

}  // namespace

std::vector<FileSlab> slabs_of(const std::vector<std::int64_t>& shape, BlockRange points,
                               FileOrder order) {
  if (points.size() == 0) return {};
  const size_t rank = shape.size();
  std::int64_t rows = 1;
  for (size_t axis = 0; axis + 1 < rank; ++axis) rows *= shape[axis];
  if (order != FileOrder::rows_first)
    return whole_points(shape, rows, points, order == FileOrder::fields);
  const std::int64_t plane = rank > 1 ? shape[rank - 2] : 1;  // a slab stays within one
  const std::int64_t rows_at_once = std::max<std::int64_t>(1, most_values / points.size());

  std::vector<FileSlab> slabs;
  for (std::int64_t row = 0; row < rows; row += slabs.back().rows) {
    for (std::int64_t point = points.first; point < points.end; point += most_values) {
      FileSlab slab{{std::vector<size_t>(rank), std::vector<size_t>(rank, 1)},
                    row,
                    std::min(rows_at_once, plane - row % plane),
                    point,
                    std::min(most_values, points.end - point)};
      std::int64_t rest = row;
      for (size_t axis = std::max<size_t>(rank, 1) - 1; axis-- > 0; rest /= shape[axis])
        slab.place.start[axis] = rest % shape[axis];
      if (rank > 1) slab.place.count[rank - 2] = slab.rows;
      if (rank > 0) {
        slab.place.start.back() = point;
        slab.place.count.back() = slab.points;
      }
      slabs.push_back(std::move(slab));
    }
  }
  return slabs;
}

}  // namespace taskrun
