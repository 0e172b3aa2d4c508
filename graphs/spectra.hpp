// Where the coefficients of spectral fields lie, in reals from the start of a field.
// docs/spectral.md has the conventions.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graphs/coefficients.hpp"
#include "graphs/grid.hpp"

namespace taskrun {

constexpr int most_truncation = 2 * Grid::most_rows - 1;

std::optional<int> truncation_with(std::int64_t coefficients);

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
