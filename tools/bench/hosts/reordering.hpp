// Between a library's half spectrum [ny][nx / 2 + 1] and bi-Fourier coefficients: the separate pass
// that the peers need.
#pragma once

#include "devices/patterns/inline.hpp"

namespace taskrun {

struct Reordering {
  int nx, ny, mmax;
  const int* starts;

  [[nodiscard]] TASKRUN_INLINE int width() const { return nx / 2 + 1; }
  [[nodiscard]] TASKRUN_INLINE int count(int m) const {
    return m > mmax ? 0 : (starts[m + 1] - starts[m]) / 4;
  }
  [[nodiscard]] TASKRUN_INLINE int place(int m, int n) const {
    return 2 * ((n < 0 ? ny + n : n) * width() + m);
  }

  TASKRUN_INLINE void gather(const double* half, double* spectrum, int m, int n) const {
    const double scale = 0.5 / (nx * ny);
    const double* const p = half + place(m, n);
    const double* const q = half + place(m, -n);
    double* const to = spectrum + (starts[m] + 4 * n);
    to[0] = (p[0] + q[0]) * scale;
    to[1] = (p[1] - q[1]) * scale;
    to[2] = (p[1] + q[1]) * scale;
    to[3] = (q[0] - p[0]) * scale;
  }

  // For n up to half of ny.
  TASKRUN_INLINE void spread(const double* spectrum, double* half, int m, int n) const {
    double wave[4] = {};
    for (int i = 0; i < 4 && n < count(m); ++i) wave[i] = spectrum[starts[m] + 4 * n + i];
    double* const p = half + place(m, n);
    double* const q = half + place(m, -n);
    q[0] = wave[0] + wave[3];
    q[1] = wave[2] - wave[1];
    p[0] = wave[0] - wave[3];
    p[1] = wave[2] + wave[1];
  }
};

}  // namespace taskrun
