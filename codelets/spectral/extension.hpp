// Fills a limited area's extension zone as ecTrans does, so that its fields become periodic. Each
// sweep is a body of the rows pattern over a rectangle.
#pragma once

#include <cstdint>

#include "devices/patterns/inline.hpp"

namespace taskrun {
namespace spectral {

template <class Real>
struct Plane {
  Real* data;
  int nx, ny;

  TASKRUN_INLINE Real& at(std::int64_t field, int y, int x) const {
    return data[(field * ny + y) * nx + x];
  }
};

template <class Real>
struct Sweep {
  enum class Kind { copy, bridge_x, bridge_y, smooth };

  Kind kind;
  int first_row, rows;
  int first_column, columns;
  Plane<Real> from, to;
  Real beta = 0;

  TASKRUN_INLINE int length(int) const { return columns; }

  TASKRUN_INLINE void operator()(std::int64_t field, int row, int column) const {
    const int y = first_row + row;
    const int x = first_column + column;
    to.at(field, y, x) = kind == Kind::copy     ? from.at(field, y, x)
                         : kind == Kind::smooth ? smoothed(field, y, x)
                         : kind == Kind::bridge_x
                             ? bridge(&from.at(field, y, 0), 1, first_column, columns, column)
                             : bridge(&from.at(field, 0, x), from.nx, first_row, rows, row);
  }

  // A cubic from the end of a line to the start of its next period.
  TASKRUN_INLINE Real bridge(const Real* line, std::int64_t stride, int known, int gap,
                             int index) const {
    const auto width = static_cast<Real>(gap + 1);
    const auto t = static_cast<Real>(index + 1);
    const Real last = line[(known - 1) * stride];
    const Real slope = (line[0] - last) / width;
    const Real leaving = 6 * (slope - last + line[(known - 2) * stride]) / (width + 1);
    const Real arriving = 6 * (line[stride] - line[0] - slope) / (width + 1);
    const Real first_bend = (2 * leaving - beta * arriving) / (4 - beta * beta);
    const Real last_bend = (2 * arriving - beta * leaving) / (4 - beta * beta);
    return last + t * (slope - width * (2 * first_bend + last_bend) / 6 +
                       t * (first_bend / 2 + t * (last_bend - first_bend) / (6 * width)));
  }

  TASKRUN_INLINE Real smoothed(std::int64_t field, int y, int x) const {
    return (along_x(field, y == 0 ? from.ny - 1 : y - 1, x) + 2 * along_x(field, y, x) +
            along_x(field, y + 1 == from.ny ? 0 : y + 1, x)) /
           16;
  }
  TASKRUN_INLINE Real along_x(std::int64_t field, int y, int x) const {
    return from.at(field, y, x == 0 ? from.nx - 1 : x - 1) + 2 * from.at(field, y, x) +
           from.at(field, y, x + 1 == from.nx ? 0 : x + 1);
  }
};

// The whole area, and its inner part.
struct Extension {
  int nx, ny;
  int ux, uy;

  // Calls run(sweep) for each, in order.
  template <class Real, class Run>
  TASKRUN_INLINE void fill(Real* inner_data, Real* whole_data, Real* scratch_data,
                           const Run& run) const {
    using Kind = typename Sweep<Real>::Kind;
    const Plane<Real> inner{inner_data, ux, uy};
    const Plane<Real> whole{whole_data, nx, ny};
    const Plane<Real> scratch{scratch_data, nx, ny};
    const Real beta = static_cast<Real>(nx - ux + 1) / static_cast<Real>(nx - ux + 2);  // in y too
    const auto sweep = [&](const Sweep<Real>& body) {
      if (body.columns > 0) run(body);
    };
    const auto smooth = [&](int first_row, int rows, int first_column, int columns) {
      sweep({Kind::smooth, first_row, rows, first_column, columns, whole, scratch});
      sweep({Kind::copy, first_row, rows, first_column, columns, scratch, whole});
    };
    sweep({Kind::copy, 0, uy, 0, ux, inner, whole});
    sweep({Kind::bridge_x, 0, uy, ux, nx - ux, whole, whole, beta});
    sweep({Kind::bridge_y, uy, ny - uy, 0, nx, whole, whole, beta});
    for (int k = 0; 2 * k < nx - ux || 2 * k < ny - uy; ++k) {
      smooth(0, ny, ux + k, nx - ux - 2 * k);
      smooth(uy + k, ny - uy - 2 * k, 0, nx);
    }
  }
};

}  // namespace spectral
}  // namespace taskrun
