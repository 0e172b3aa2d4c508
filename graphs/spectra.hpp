// Where the coefficients of spectral fields lie, in reals from the start of a field.
// docs/spectral.md has the conventions.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graphs/grid.hpp"

namespace taskrun {

constexpr int most_truncation = 2 * Grid::most_rows - 1;

// Spherical harmonics: of the order m and its lowest degree, which is m.
constexpr std::int64_t start_of_order(int m, int truncation) {
  return std::int64_t{m} * (2 * truncation + 3 - m);
}
constexpr std::int64_t coefficients_of(int truncation) {
  return start_of_order(truncation + 1, truncation);
}
std::optional<int> truncation_with(std::int64_t coefficients);

// The Fourier coefficients of a northern row and its mirror row. Each wavenumber has four reals:
// the north's real and imaginary parts, then the south's.
struct FourierRow {
  int cutoff;  // the highest wavenumber that the row carries
  int stored;  // the highest that has room; those above the cut-off are zero
  int start;
  int stride;  // from one wavenumber to the next
};

// The Legendre stage goes across the rows and the Fourier stage along them. So a few neighbouring
// rows are interleaved, and each stage uses whole cache lines.
struct FourierLayout {
  static constexpr int interleaved_rows = 4;

  FourierLayout(Grid grid, int truncation);

  std::vector<FourierRow> rows;
  std::int64_t reals = 0;
};

// Bi-Fourier: the start of each m up to mmax, and then the end.
std::vector<int> ellipse_starts(int mmax, int nmax);

}  // namespace taskrun
