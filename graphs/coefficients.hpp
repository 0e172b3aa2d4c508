// The part of spectra.hpp that FPGA kernels need too, so it is C++14.
#pragma once

#include <cstdint>

namespace taskrun {

// Spherical harmonics: of the order m and its lowest degree, which is m.
constexpr std::int64_t start_of_order(int m, int truncation) {
  return std::int64_t{m} * (2 * truncation + 3 - m);
}
constexpr std::int64_t coefficients_of(int truncation) {
  return start_of_order(truncation + 1, truncation);
}

// The Fourier coefficients of a northern row and its mirror row. Each wavenumber has four reals:
// the north's real and imaginary parts, then the south's.
struct FourierRow {
  int cutoff;  // the highest wavenumber that the row carries
  int stored;  // the highest that has room; those above the cut-off are zero
  int start;
  int stride;  // from one wavenumber to the next
};

}  // namespace taskrun
