#include "codelets/spectral/recurrence.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace taskrun::spectral {
namespace {

void fill_steps(int m, std::span<RecurrenceStep> steps) {
  long double scale = 1;  // P(m + 2 l + 1) / mu over q[l]
  long double earlier_scale = 1;
  long double low = 0;  // epsilon(m + 2 l), and of the three degrees above
  long double own = epsilon(m, m + 1);
  for (int l = 0; l < std::ssize(steps); ++l) {
    const long double high = epsilon(m, m + 2 * l + 2);
    const long double top = epsilon(m, m + 2 * l + 3);
    const long double next_scale = l == 0 ? 1 : earlier_scale * own * low / (high * top);
    const long double a = scale / (next_scale * high * top);
    steps[l] = {static_cast<double>(a), static_cast<double>(-a * (high * high + own * own)),
                static_cast<double>(scale * own), static_cast<double>(earlier_scale * low),
                static_cast<double>(scale)};
    earlier_scale = std::exchange(scale, next_scale);
    low = high;
    own = top;
  }
}

// Runs the recurrence from its first step with an exponent of its own, until it matters.
int find_start(std::span<const RecurrenceStep> steps, const double* squared_sines,
               const std::array<long double, band_rows>& first_values, double negligible,
               BandStart& start) {
  constexpr int stride = 4;
  constexpr int renewal = 300;
  const long double largest = *std::max_element(first_values.begin(), first_values.end());
  if (largest == 0) return Recurrence::never;
  int exponent = std::ilogb(largest);
  const long double unit = std::scalbn(1.0L, -exponent);
  BandStart now{};
  for (int row = 0; row < band_rows; ++row)
    now.at[row] = static_cast<double>(first_values[row] * unit);

  for (int l = 0; l < std::ssize(steps); l += stride) {
    const BandStart earlier = now;
    for (const RecurrenceStep& step : steps.subspan(l, stride))
      for (int row = 0; row < band_rows; ++row)
        now.before[row] = std::exchange(
            now.at[row], (step.a * squared_sines[row] + step.b) * now.at[row] - now.before[row]);
    double peak = 0;
    for (int row = 0; row < band_rows; ++row)
      peak = std::max({peak, std::abs(now.before[row]), std::abs(earlier.at[row])});
    if (std::scalbn(peak * steps[l + stride - 1].odd, exponent) > negligible) {
      for (int row = 0; row < band_rows; ++row) {
        start.before[row] = std::scalbn(earlier.before[row], exponent);
        start.at[row] = std::scalbn(earlier.at[row], exponent);
      }
      return l;
    }
    if (peak < 0x1p300) continue;
    exponent += renewal;
    for (int row = 0; row < band_rows; ++row) {
      now.before[row] *= 0x1p-300;
      now.at[row] *= 0x1p-300;
    }
  }
  return Recurrence::never;
}

}  // namespace

long double epsilon(int m, int n) {
  const long double degree = n;
  return std::sqrt((degree - m) * (degree + m) / (4 * degree * degree - 1));
}

Recurrence::Recurrence(Device& device, Grid grid, int truncation, Precision precision)
    : layout(grid, truncation),
      bands(static_cast<int>(divide_up(grid.rows(), band_rows))),
      first_steps{0} {
  const std::vector<Latitude>& latitudes = grid.latitudes();
  for (const Latitude& latitude : latitudes) {
    sines.push_back(static_cast<double>(latitude.sine));
    squared_sines.push_back(static_cast<double>(latitude.sine * latitude.sine));
    secants.push_back(static_cast<double>(1 / latitude.cosine));
    weights.push_back(static_cast<double>(latitude.weight));
  }
  for (std::vector<double>* values : {&sines, &squared_sines, &secants, &weights})
    values->resize(size_t{band_rows} * bands);

  for (int m = 0; m <= truncation + 1; ++m)
    first_steps.push_back(first_steps.back() +
                          tile_steps *
                              static_cast<int>(divide_up(steps_to(truncation + 1, m), tile_steps)));
  steps.resize(first_steps.back());
  const auto steps_of = [this](std::int64_t m) {
    return std::span(steps).subspan(first_steps[m], first_steps[m + 1] - first_steps[m]);
  };
  device.share_out(1, orders(), [&](Device::Piece piece) {
    fill_steps(static_cast<int>(piece.index), steps_of(piece.index));
  });

  const double negligible = precision == Precision::float64 ? 1e-16 : 1e-9;
  starting_steps.assign(static_cast<size_t>(orders()) * bands, never);
  starts.resize(starting_steps.size());
  device.share_out(1, bands, [&](Device::Piece piece) {
    const std::int64_t band = piece.index;
    const std::int64_t first_row = band * band_rows;
    const std::int64_t rows = std::min<std::int64_t>(band_rows, grid.rows() - first_row);
    std::array<long double, band_rows> values{};  // P(m + 1) / mu
    std::fill_n(values.begin(), rows, std::sqrt(3.0L));
    for (int m = 0; m <= truncation; ++m) {
      const std::int64_t index = std::int64_t{m} * bands + band;
      starting_steps[index] =
          find_start(steps_of(m), &squared_sines[first_row], values, negligible, starts[index]);
      if (starting_steps[index] == never) return;  // higher orders are smaller yet
      const long double growth = std::sqrt((2 * m + 5.0L) / (2 * m + 2));
      for (int row = 0; row < rows; ++row)
        values[row] *= m < layout.rows[first_row + row].cutoff
                           ? growth * latitudes[first_row + row].cosine
                           : 0;
    }
  });
}

std::vector<double> Recurrence::row_factors(Direction direction, bool is_vector) const {
  std::vector<double> factors(weights.size());
  for (size_t row = 0; row < factors.size(); ++row)
    factors[row] =
        (direction == Direction::direct ? weights[row] : 1) * (is_vector ? secants[row] : 1);
  return factors;
}

}  // namespace taskrun::spectral
