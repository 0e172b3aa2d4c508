// A correlation as plain sums, on the rows pattern. It is also the HLS source.
#pragma once

#include <cstdint>

#include "codelets/correlate/window.hpp"
#include "devices/fpga/chip/rows.hpp"

namespace taskrun {
namespace correlate {

template <class Real>
struct DirectSums {
  Window window;
  int rows;
  const Real* image;
  Real* result;
  const Real* pattern;

  static constexpr DirectSums of(Window window, const Real* image, Real* result,
                                 const Real* pattern) {
    return {window, window.ny, image, result, pattern};
  }

  TASKRUN_INLINE int length(int) const { return window.nx; }
  TASKRUN_INLINE void operator()(std::int64_t field, int y, int x) const { sum<1>(field, y, x); }

  // Of so many neighbouring pixels, as far as the row goes. The order of the terms is always the
  // same.
  template <int lanes>
  TASKRUN_INLINE void sum(std::int64_t field, int y, int x) const {
    const int first = x - window.left();
    const int step = window.is_flipped ? -1 : 1;
    const Real* const own = image + field * window.ny * window.nx;
    Real* const to = result + (field * window.ny + y) * window.nx + x;
    if (first >= 0 && first + lanes + window.width - 1 <= window.nx) {
      Real sums[lanes] = {};
      for (int j = 0; j < window.height; ++j) {
        const int row = window.source(y + j - window.above(), window.ny);
        if (row >= 0)
          add(sums, own + row * window.nx + first, pattern + window.tap(j, 0), step, window.width);
      }
      TASKRUN_UNROLL
      for (int lane = 0; lane < lanes; ++lane) to[lane] = sums[lane];
      return;
    }
    Real sums[lanes] = {};
    for (int j = 0; j < window.height; ++j) {
      const int row = window.source(y + j - window.above(), window.ny);
      for (int i = 0; row >= 0 && i < window.width; i += lanes) {
        const int taps = window.width - i < lanes ? window.width - i : lanes;
        Real pixels[2 * lanes] = {};
        gather(pixels, own + row * window.nx, first + i, lanes + taps - 1);
        add(sums, pixels, pattern + window.tap(j, i), step, taps);
      }
    }
    for (int lane = 0; lane < lanes && x + lane < window.nx; ++lane) to[lane] = sums[lane];
  }

  // Across an edge, into zeros. No pixel of the image needs what lies beyond the next period.
  TASKRUN_INLINE void gather(Real* pixels, const Real* line, int first, int count) const {
    const int periods = window.is_periodic ? 1 : 0;
    for (int period = -periods; period <= periods; ++period) {
      const int start = period * window.nx - first;
      const int end = start + window.nx < count ? start + window.nx : count;
      for (int at = start > 0 ? start : 0; at < end; ++at) pixels[at] = line[at - start];
    }
  }

  template <int lanes>
  static TASKRUN_INLINE void add(Real (&sums)[lanes], const Real* pixels, const Real* weights,
                                 int step, int taps) {
    for (int i = 0; i < taps; ++i, weights += step)
      for (int lane = 0; lane < lanes; ++lane) sums[lane] += *weights * pixels[i + lane];
  }
};

template <class Real>
struct DirectSumsOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch& launch, const Window* window,
                                 const Real* image, Real* result, const Real* pattern) {
    chip::run_rows(DirectSums<Real>::of(*window, image, result, pattern), launch);
  }
};

}  // namespace correlate
}  // namespace taskrun
