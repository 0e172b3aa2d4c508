// Files hold plain arrays and buffers hold blocks. Slabs of a few megabytes pass between them.
#pragma once

#include <algorithm>
#include <vector>

#include "graphs/blocks.hpp"
#include "runtime/files/array_file.hpp"

namespace taskrun {

// Some rows, and the same points of each, row after row.
struct FileSlab {
  Hyperslab place;
  std::int64_t first_row, rows;
  std::int64_t first_point, points;

  [[nodiscard]] std::int64_t size() const { return rows * points; }
};

// Covers the first `points` along the last axis of an array.
inline std::vector<FileSlab> slabs_of(const std::vector<std::int64_t>& shape, std::int64_t points) {
  constexpr std::int64_t most_values = 2 << 20;
  const size_t rank = shape.size();
  std::int64_t rows = 1;
  for (size_t axis = 0; axis + 1 < rank; ++axis) rows *= shape[axis];
  const std::int64_t plane = rank > 1 ? shape[rank - 2] : 1;  // a slab stays within one
  const std::int64_t rows_at_once = std::max<std::int64_t>(1, most_values / points);

  std::vector<FileSlab> slabs;
  for (std::int64_t row = 0; row < rows; row += slabs.back().rows) {
    for (std::int64_t point = 0; point < points; point += most_values) {
      FileSlab slab{{std::vector<size_t>(rank), std::vector<size_t>(rank, 1)},
                    row,
                    std::min(rows_at_once, plane - row % plane),
                    point,
                    std::min(most_values, points - point)};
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

// Calls run(index in the buffer, index in the slab, length) for the runs that a slab shares with
// `blocks` of a buffer, up to the point `end`. Point i of the buffer is point i % `period` of the
// file.
template <class Run>
void for_each_run(const FileSlab& slab, std::int64_t period, const BlockLayout& layout,
                  BlockRange blocks, std::int64_t end, const Run& run) {
  end = std::min(end, blocks.end * layout.width);
  for (std::int64_t point = blocks.first * layout.width; point < end;) {
    const std::int64_t in_slab = point % period - slab.first_point;
    if (in_slab < 0 || in_slab >= slab.points) {
      point += in_slab < 0 ? -in_slab : period - in_slab;
      continue;
    }
    const std::int64_t length =
        std::min({slab.points - in_slab, layout.width - point % layout.width, end - point});
    const std::int64_t first = layout.index(slab.first_row, point);
    for (std::int64_t row = 0; row < slab.rows; ++row)
      run(first + row * layout.width, row * slab.points + in_slab, length);
    point += length;
  }
}

}  // namespace taskrun
