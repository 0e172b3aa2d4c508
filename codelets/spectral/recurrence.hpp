// The associated Legendre functions by Ishioka's recurrence (2018), which takes two degrees in two
// multiply-adds. For an order m, the sine of latitude mu, and n = m + 2 l:
//
//   q[l + 1] = (a[l] mu^2 + b[l]) q[l] - q[l - 1]
//   P(n)     = upper[l] q[l] + lower[l] q[l - 1]
//   P(n + 1) = odd[l] q[l] mu
#pragma once

#include <vector>

#include "codelets/spectral/lines.hpp"
#include "graphs/spectra.hpp"

namespace taskrun::spectral {

constexpr int tile_steps = 16;  // each order has whole tiles of steps

// mu P(n) = epsilon(n + 1) P(n + 1) + epsilon(n) P(n - 1)
long double epsilon(int m, int n);

// That reach this degree.
constexpr int steps_to(int degree, int m) { return (degree - m + 2) / 2; }

template <class Real>
constexpr Precision precision_of = sizeof(Real) == sizeof(double) ? Precision::float64
                                                                  : Precision::float32;

struct Recurrence {
  static constexpr int never = 1 << 20;

  // For orders and degrees up to one more than the truncation.
  Recurrence(Device& device, Grid grid, int truncation, Precision precision);

  [[nodiscard]] int orders() const { return static_cast<int>(first_steps.size()) - 1; }
  // What a transform multiplies each row by.
  [[nodiscard]] std::vector<double> row_factors(Direction direction, bool is_vector) const;

  FourierLayout layout;
  int bands;
  // By row; the last band is filled up with zeros.
  std::vector<double> sines, squared_sines, secants, weights;
  std::vector<RecurrenceStep> steps;
  std::vector<int> first_steps;  // in `steps`, by order, and then the end
  // Both by order and band. The steps are multiples of 4.
  std::vector<int> starting_steps;
  std::vector<BandStart> starts;
};

}  // namespace taskrun::spectral
