// Files hold plain arrays and buffers hold blocks. Slabs of a few megabytes pass between them.
#pragma once

#include <algorithm>
#include <vector>

#include "graphs/blocks.hpp"
#include "graphs/graph.hpp"
#include "runtime/files/array_file.hpp"

namespace taskrun {

// Some rows, and the same points of each, row after row.
struct FileSlab {
  Hyperslab place;
  std::int64_t first_row, rows;
  std::int64_t first_point, points;
  bool is_fields = false;  // then it is point after point, as both the file and the buffer are

  [[nodiscard]] std::int64_t size() const { return rows * points; }
};

// Covers some points along the last axis of a buffer of this shape. Unless the rows come first, the
// file has that axis first.
enum class FileOrder { rows_first, points_first, fields };
std::vector<FileSlab> slabs_of(const std::vector<std::int64_t>& shape, BlockRange points,
                               FileOrder order = FileOrder::rows_first);

// With `points_first`, the file holds each slab transposed.
inline FileOrder file_order_of(const Buffer& buffer) {
  return buffer.is_fields      ? FileOrder::fields
         : buffer.points_first ? FileOrder::points_first
                               : FileOrder::rows_first;
}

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
    if (slab.is_fields) {
      run(point++ * slab.rows, in_slab * slab.rows, slab.rows);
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
