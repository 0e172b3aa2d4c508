// What the transforms' tables hold, for every device. lines.hpp and recurrence.hpp explain them.
#pragma once

namespace taskrun {
namespace spectral {

enum class Direction { inverse, direct };

// Places are in reals from the start of a field. A wavenumber has four reals: the first line's real
// and imaginary parts, then the second's. The direct transform divides by the length.
struct LinePair {
  int length;
  int first, second;  // of the lines' points
  int waves;
  int wave_stride;
  int cutoff;  // the highest wavenumber; below half the length
  int stored;  // the direct transform writes zeros up to this one
  // The second line's waves count as zero, and are written so. It may then lie where the first
  // does.
  bool is_lone = false;
};

constexpr int band_rows = 16;  // neighbouring rows, which go through the recurrence together

struct RecurrenceStep {
  double a, b, upper, lower, odd;
};

// Near the poles the lower degrees are negligible, and would underflow. So a band starts later.
struct alignas(64) BandStart {
  double before[band_rows], at[band_rows];  // q; zero for a row that does not carry the order
};

}  // namespace spectral
}  // namespace taskrun
