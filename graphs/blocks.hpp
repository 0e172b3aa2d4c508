// The blocked layout that every device uses: [block][row][point within the block], which is a host
// model's (nproma, levels, blocks).
#pragma once

#include <algorithm>
#include <cstdint>

namespace taskrun {

// The widest SIMD group, and a CUDA warp. The planner's blocks are whole numbers of it; a host's
// may have any width.
constexpr std::int64_t block_multiple = 32;
constexpr std::int64_t widest_block = 1 << 20;
// Of whole fields, that go through a chain together on a CPU. It fills every SIMD tile.
constexpr std::int64_t fields_in_a_pass = 24;

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

struct BlockRange {
  std::int64_t first = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - first; }
  [[nodiscard]] bool overlaps(BlockRange other) const {
    return first < other.end && other.first < end;
  }
  [[nodiscard]] std::int64_t shared_with(BlockRange other) const {
    return std::max<std::int64_t>(std::min(end, other.end) - std::max(first, other.first), 0);
  }
  // Empty if they share nothing.
  [[nodiscard]] BlockRange within(BlockRange other) const {
    const std::int64_t start = std::clamp(first, other.first, other.end);
    return {start, start + shared_with(other)};
  }
  [[nodiscard]] BlockRange shifted(std::int64_t by) const { return {first + by, end + by}; }
};

// The last block may end in padding, which holds anything and means nothing. Kernels may compute it
// if there are several rows; behind a host's single row there may be no memory.
struct BlockLayout {
  std::int64_t rows = 1;
  std::int64_t points = 1;
  std::int64_t width = 1;

  [[nodiscard]] std::int64_t blocks() const { return divide_up(points, width); }
  [[nodiscard]] std::int64_t block_elements() const { return rows * width; }
  // That a kernel may touch, from the start of these blocks.
  [[nodiscard]] std::int64_t elements(BlockRange range) const {
    return rows > 1 ? range.size() * block_elements()
                    : std::min(range.end * width, points) - range.first * width;
  }
  [[nodiscard]] std::int64_t index(std::int64_t row, std::int64_t point) const {
    return (point / width * rows + row) * width + point % width;
  }
};

}  // namespace taskrun
