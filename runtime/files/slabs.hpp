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

// Covers some points along the last axis of a buffer of this shape. With `points_first`, the file
// has that axis first, and holds each slab transposed.
std::vector<FileSlab> slabs_of(const std::vector<std::int64_t>& shape, BlockRange points,
                               bool points_first = false);

template <class Value>
void transpose(std::vector<Value>& values, std::int64_t rows) {
  constexpr std::int64_t band = 16;
  const std::int64_t length = std::ssize(values) / rows;
  std::vector<Value> turned(values.size());
  for (std::int64_t first = 0; first < length; first += band)
    for (std::int64_t row = 0; row < rows; ++row)
      for (std::int64_t at = first; at < std::min(first + band, length); ++at)
        turned[at * rows + row] = values[row * length + at];
  values = std::move(turned);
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
