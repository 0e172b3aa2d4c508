// Copies one axis of the Courant numbers, which files have first, into planes of its own.
#pragma once

#include "devices/fpga/chip/rows.hpp"

namespace taskrun {
namespace structured {

// On the rows pattern. A field is a plane, in rows of a fixed length.
template <class Real>
struct Component {
  static constexpr int row_length = 256;

  int rows;
  std::int64_t plane, first;
  const Real* all;
  Real* one;

  TASKRUN_INLINE int length(int row) const {
    return row + 1 < rows ? row_length : static_cast<int>(plane - std::int64_t{row} * row_length);
  }
  TASKRUN_INLINE void operator()(std::int64_t x, int row, int index) const {
    const std::int64_t at = x * plane + std::int64_t{row} * row_length + index;
    one[at] = all[first + at];
  }

  template <class Site>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch& launch, const std::int64_t* sizes,
                                 Real* all, Real* one) {
    chip::run_rows(Component{static_cast<int>(sizes[0]), sizes[1], sizes[2], all, one}, launch);
  }
};

}  // namespace structured
}  // namespace taskrun
