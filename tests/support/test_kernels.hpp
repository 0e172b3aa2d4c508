#pragma once

#include <cstdint>

#include "devices/patterns/inline.hpp"

namespace taskrun::test {

enum class Gather { neighbours, mirror, add_scalar };

// Its products are exact, so every device gives the same bits.
template <class Real>
struct GatherBody {
  Gather kind;
  const Real* x;  // these point at block 0
  Real* y;
  std::int64_t first, rows, points, width, halo;

  TASKRUN_INLINE void operator()(std::int64_t offset) const {
    const std::int64_t index = first + offset;
    const std::int64_t row = index / width % rows;
    const std::int64_t point = index / (width * rows) * width + index % width;
    if (point >= points) return;
    if (kind == Gather::add_scalar)
      y[index] += Real(1.0 / 1024) * (x[0] < 1024 && x[0] > -1024 ? x[0] : 1);
    else if (kind == Gather::mirror)
      y[index] = at(row, points - 1 - point);
    else
      y[index] =
          Real(0.25) * (at(row, point - halo) + at(row, point)) + Real(0.5) * at(row, point + halo);
  }

  [[nodiscard]] TASKRUN_INLINE Real at(std::int64_t row, std::int64_t point) const {
    point = point < 0 ? 0 : point >= points ? points - 1 : point;
    return x[(point / width * rows + row) * width + point % width];
  }
};

}  // namespace taskrun::test
