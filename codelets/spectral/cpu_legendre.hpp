// What a CPU's SIMD kernels get of the Legendre stage.
#pragma once

#include "codelets/spectral/legendre.hpp"
#include "codelets/spectral/recurrence.hpp"
#include "devices/cpu/isa.hpp"

namespace taskrun::spectral {

constexpr int panel_rows = 4 * band_rows;  // that the direct transform sums over at a time

// One order of at most a pass of fields.
template <class Real>
struct LegendreWork {
  Direction direction;
  int m;
  int degrees;  // that take part, from m up
  const RecurrenceStep* steps;
  const int* starting_steps;  // by band
  const BandStart* starts;
  int row_count;
  const FourierRow* rows;
  const double* squared_sines;
  const Real* factors;      // a quad for each row: twice on its even sum, and twice on its odd one
  LegendreData<Real> data;  // its spectra start at this order
  std::int64_t field_coefficients, field_waves;
  void* room;
  bool is_only_field;  // of its task
};

// In quads of each field, and of two more for the steps' factors.
constexpr std::int64_t legendre_room(int steps) { return steps + tile_steps + panel_rows; }

template <Isa isa, class Real>
void transform_order_on_cpu(const LegendreWork<Real>& work);

}  // namespace taskrun::spectral
