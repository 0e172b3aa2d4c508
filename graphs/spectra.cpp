#include "graphs/spectra.hpp"

#include <algorithm>
#include <cmath>

namespace taskrun {
namespace {

// ecTrans's rule.
std::vector<int> cutoffs_of(Grid grid, int truncation) {
  const std::vector<int> lengths = grid.lengths();
  const std::vector<Latitude>& latitudes = grid.latitudes();
  const int all_rows = 2 * grid.rows();
  const bool is_full = std::equal(lengths.begin() + 1, lengths.end(), lengths.begin());
  const bool is_linear = is_full || truncation >= all_rows - 1;
  const bool is_cubic = truncation < 2 * all_rows / 3 - 1;
  const int steepness = is_cubic ? 1 : 3 * (all_rows - 1 - truncation) / all_rows;
  std::vector<int> cutoffs;
  int highest = 0;
  for (size_t row = 0; row < lengths.size(); ++row) {
    const int resolved = (lengths[row] - 1) / 2;
    const auto cosine = static_cast<double>(latitudes[row].cosine);
    const auto limit = static_cast<int>((lengths[row] - 1) / (2 + steepness * cosine * cosine));
    highest = is_linear ? resolved : std::max(highest, limit - (is_cubic ? 1 : 0));
    cutoffs.push_back(std::min({highest, truncation, resolved}));
  }
  return cutoffs;
}

}  // namespace

std::optional<int> truncation_with(std::int64_t coefficients) {
  if (coefficients < 2 || coefficients > coefficients_of(most_truncation + 1)) return std::nullopt;
  const int truncation = static_cast<int>(std::sqrt(coefficients)) - 1;
  return coefficients_of(truncation) == coefficients ? std::optional(truncation) : std::nullopt;
}

FourierLayout::FourierLayout(Grid grid, int truncation) {
  const std::vector<int> cutoffs = cutoffs_of(grid, truncation);
  for (auto first = cutoffs.begin(); first != cutoffs.end();) {
    const auto count =
        static_cast<int>(std::min<std::int64_t>(interleaved_rows, cutoffs.end() - first));
    const int stored = *std::max_element(first, first + count);
    for (int row = 0; row < count; ++row)
      rows.push_back({*first++, stored, static_cast<int>(reals) + 4 * row, 4 * count});
    reals += std::int64_t{4} * count * (stored + 1);
  }
}

std::vector<int> ellipse_starts(int mmax, int nmax) {
  std::vector<int> starts{0};
  for (int m = 0; m <= mmax; ++m) {
    const double height =
        mmax == 0 ? nmax : static_cast<double>(nmax) / mmax * std::sqrt(mmax * mmax - m * m);
    starts.push_back(starts.back() + 4 * (static_cast<int>(height + 1e-10) + 1));
  }
  return starts;
}

}  // namespace taskrun
