// The HLS source of the Legendre stage. It keeps no table of functions: the rows of a band take
// turns in a pipeline of the recurrence, which hides its latency, and one order's sums stay on the
// chip.
#pragma once

#include "codelets/spectral/entries.hpp"
#include "devices/fpga/chip/word.hpp"
#include "graphs/coefficients.hpp"

namespace taskrun {
namespace spectral {

struct OrdersShape {
  int truncation, stored_truncation, highest_degree;
  int bands;
  std::int64_t field_waves;
};

struct RowOnChip {
  FourierRow waves;
  double squared_sine;
  double even_factor, odd_factor;
};

// The real and imaginary parts of an even sum, and then of an odd one.
template <class Real>
struct EvenAndOdd {
  Real part[4];
};

// The site's store holds the most steps, and one more.
template <class Real, Direction direction, class Site>
class ChipLegendre {
 public:
  struct Tables {
    const RowOnChip* rows;
    const RecurrenceStep* steps;
    const int* first_steps;
    const int* starting_steps;
    const BandStart* starts;
  };

  TASKRUN_INLINE ChipLegendre(const Site& site, const OrdersShape& shape, const Tables& tables)
      : shape_(shape), tables_(tables) {
    steps_.fit(site.build().store);
    by_step_.fit(site.build().store);
  }

  TASKRUN_INLINE void run(const chip::Launch& launch, Real* waves, Real* spectra) {
    const int stored = shape_.stored_truncation;
    for (int m = 0; m <= (direction == Direction::inverse ? shape_.truncation : stored); ++m) {
      degrees_ = shape_.highest_degree < m ? 0 : shape_.highest_degree - m + 1;
      for (int l = 0; l < count(); ++l) steps_[l] = tables_.steps[tables_.first_steps[m] + l];
      for (std::int64_t field = launch.first_block; field < launch.end_block; ++field) {
        Real* const spectrum = spectra + field * coefficients_of(stored) +
                               start_of_order(m < stored ? m : stored, stored);
        take_spectrum(spectrum);
        for (int band = 0; band < shape_.bands; ++band)
          run_band(m, band, waves + field * shape_.field_waves);
        if (direction == Direction::direct) give_spectrum(spectrum, stored - m + 1);
      }
    }
  }

 private:
  using Sums = EvenAndOdd<Real>;

  TASKRUN_INLINE int count() const { return (degrees_ + 1) / 2; }

  // An inverse transform's factors of each q, or zeros.
  TASKRUN_INLINE void take_spectrum(const Real* spectrum) {
    Real from_above[2] = {};
    for (int l = count() - 1; l >= 0; --l) {
      const RecurrenceStep step = steps_[l];
      for (int part = 0; part < 2; ++part) {
        const Real even = direction == Direction::inverse ? spectrum[4 * l + part] : 0;
        const Real odd = direction == Direction::inverse && 2 * l + 1 < degrees_
                             ? spectrum[4 * l + 2 + part]
                             : 0;
        by_step_[l].part[part] = even * static_cast<Real>(step.upper) + from_above[part];
        by_step_[l].part[2 + part] = odd * static_cast<Real>(step.odd);
        from_above[part] = even * static_cast<Real>(step.lower);
      }
    }
  }

  TASKRUN_INLINE void give_spectrum(Real* spectrum, int stored_degrees) {
    for (int at = 0; at < 2 * stored_degrees; ++at) {
      TASKRUN_HLS(PIPELINE II = 1)
      const int l = at / 4, part = at % 4;
      Real value = 0;
      if (at / 2 < degrees_)
        value =
            by_step_[l].part[part] * static_cast<Real>(part < 2 ? steps_[l].upper : steps_[l].odd);
      if (at / 2 < degrees_ && part < 2 && l > 0)
        value += by_step_[l - 1].part[part] * static_cast<Real>(steps_[l].lower);
      spectrum[at] = value;
    }
  }

  // Between even and odd parts, and a row and its mirror. It is its own transpose.
  static TASKRUN_INLINE Sums unfolded(const Real* x) {
    return {{x[0] + x[2], x[1] + x[3], x[0] - x[2], x[1] - x[3]}};
  }

  static TASKRUN_INLINE Sums weighted(Sums sums, const RowOnChip& row) {
    for (int part = 0; part < 4; ++part)
      sums.part[part] *= static_cast<Real>(part < 2 ? row.even_factor : row.odd_factor);
    return sums;
  }

  TASKRUN_INLINE void run_band(int m, int band, Real* waves) {
    RowOnChip rows[band_rows];
    Sums by_row[band_rows] = {};
    for (int index = 0; index < band_rows; ++index) {
      const RowOnChip row = rows[index] = tables_.rows[band * band_rows + index];
      if (direction == Direction::direct && m <= row.waves.stored)
        by_row[index] = weighted(unfolded(waves + row.waves.start + m * row.waves.stride), row);
    }
    if (degrees_ > 0) recur(m * shape_.bands + band, rows, by_row);
    for (int index = 0; direction == Direction::inverse && index < band_rows; ++index) {
      const RowOnChip& row = rows[index];
      const Sums wave = unfolded(weighted(by_row[index], row).part);
      for (int part = 0; part < 4 && m <= row.waves.stored; ++part)
        waves[row.waves.start + m * row.waves.stride + part] = wave.part[part];
    }
  }

  TASKRUN_INLINE void recur(int start, const RowOnChip* rows, Sums* by_row) {
    BandStart state = tables_.starts[start];
    for (int l = tables_.starting_steps[start]; l < count(); ++l) {
      TASKRUN_HLS(PIPELINE II = band_rows)
      const RecurrenceStep step = steps_[l];
      Sums own = by_step_[l];
      for (int index = 0; index < band_rows; ++index) {
        const double q = state.at[index];
        for (int part = 0; part < 4; ++part) {
          if (direction == Direction::inverse)
            by_row[index].part[part] += static_cast<Real>(q) * own.part[part];
          else
            own.part[part] += static_cast<Real>(q) * by_row[index].part[part];
        }
        state.at[index] = (step.a * rows[index].squared_sine + step.b) * q - state.before[index];
        state.before[index] = q;
      }
      by_step_[l] = own;
    }
  }

  OrdersShape shape_;
  Tables tables_;
  int degrees_ = 0;  // of the current order
  typename Site::template Store<RecurrenceStep> steps_;
  typename Site::template Store<Sums> by_step_;
};

template <class Real, Direction direction>
struct LegendreOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site& site, const chip::Launch& launch,
                                 const OrdersShape* shape, const RowOnChip* rows,
                                 const RecurrenceStep* steps, const int* first_steps,
                                 const int* starting_steps, const BandStart* starts, Real* waves,
                                 Real* spectra) {
    ChipLegendre<Real, direction, Site>(site, *shape,
                                        {rows, steps, first_steps, starting_steps, starts})
        .run(launch, waves, spectra);
  }
};

}  // namespace spectral
}  // namespace taskrun
