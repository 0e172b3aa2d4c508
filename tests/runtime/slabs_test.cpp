#include "runtime/files/slabs.hpp"

#include <gtest/gtest.h>

namespace taskrun {
namespace {

// Each element of the buffer must get, once, the file's element at its row and its point % period.
void check(const std::vector<std::int64_t>& shape, const BlockLayout& layout) {
  const std::int64_t period = shape.empty() ? 1 : shape.back();
  std::vector<std::int64_t> source(layout.blocks() * layout.block_elements(), -1);
  for (const FileSlab& slab : slabs_of(shape, {0, period})) {
    std::int64_t start = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      start = start * shape[axis] + static_cast<std::int64_t>(slab.place.start[axis]);
    for_each_run(slab, period, layout, {0, layout.blocks()}, layout.points,
                 [&](auto in_buffer, auto in_slab, auto length) {
                   for (std::int64_t i = 0; i < length; ++i)
                     source[in_buffer + i] +=
                         1 + start + in_slab / slab.points * period + in_slab % slab.points + i;
                 });
  }
  std::int64_t wrong = 0;
  for (std::int64_t row = 0; row < layout.rows; ++row)
    for (std::int64_t point = 0; point < layout.points; ++point)
      wrong += static_cast<int>(source[layout.index(row, point)] != row * period + point % period);
  EXPECT_EQ(wrong, 0);
}

TEST(Slabs, CoverAScalar) { check({}, {}); }
TEST(Slabs, RepeatAShortFile) { check({2, 3, 7, 23}, {42, 100, 32}); }
TEST(Slabs, CutManyRows) { check({2, 9, 300001}, {18, 300001, 64}); }
TEST(Slabs, CutAndRepeatLongRows) { check({2, 2200003}, {2, 5000000, 96}); }

}  // namespace
}  // namespace taskrun
