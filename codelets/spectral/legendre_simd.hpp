// One order of the Legendre stage on a CPU, as products of a panel of the recurrence with the
// fields. Only for files compiled once per instruction set.
//
// A quad holds the real and imaginary parts of one field's even sum, and then of its odd sum. Both
// are sums over the same q, so one broadcast serves all four.
#pragma once

#include "codelets/spectral/band_simd.hpp"

namespace taskrun::spectral {

template <Isa isa, class Real>
class SimdLegendre : Quads<isa, Real> {
 public:
  explicit SimdLegendre(const LegendreWork<Real>& work)
      : work_(work),
        steps_((work.degrees + 1) / 2),
        pitch_(steps_ + rows_for(1)),
        fields_(static_cast<int>(work.data.fields)),
        bands_((work.row_count + band_rows - 1) / band_rows),
        by_step_(static_cast<Number*>(work.room)),
        by_row_(by_step_ + pitch_ * numbers()),
        factors_(reinterpret_cast<Quad*>(by_row_ + panel_rows * numbers())) {
    for (std::ptrdiff_t l = 0; l < steps_; ++l) {
      const auto [a, b, upper, lower, odd] = work.steps[l];
      factors_[2 * l] = Quad{Real(upper), Real(upper), Real(odd), Real(odd)};
      factors_[2 * l + 1] = Quad{Real(lower), Real(lower), 0, 0};
    }
  }

  void inverse() {
    constexpr int chunk = 96;  // steps in a panel, which shares the first cache with a strip's
    alignas(64) Real panel[chunk * band_rows];
    take_spectra();
    for (int band = 0; band < bands_; ++band) {
      const Rows rows(work_, band);
      if (!rows.is_stored()) continue;
      const int start = least(work_.starting_steps[band], steps_);
      BandStart state = work_.starts[band];
      if (band + 1 < bands_) prefetch_start(band + 1);
      if (work_.is_only_field) {
        rows.prefetch(work_.data.waves, 1, 0);
        Band::sum_steps(work_, band, start, steps_, &part(*by_step_, 0), in_a_number,
                        &part(*by_row_, 0));
        rows.give(&part(*by_row_, 0), in_a_number, work_.data.waves);
        continue;
      }
      for (int first = start; first == start || first < steps_; first += chunk) {
        const int depth = least(chunk, steps_ - first);
        const bool is_last = first + depth == steps_;
        Band::template fill<band_rows>(work_, band, state, first, depth, panel);
        for_each_strip([&](const Strip& strip, auto width) {
          constexpr int height = rows_for(width.size);
          Number* const sums = by_row_ + strip.first * band_rows;
          if (is_last) rows.prefetch(waves_of(strip.first_field), strip.fields, work_.field_waves);
          for (std::ptrdiff_t row = 0; row < band_rows; row += height)
            multiply<height, width.size, 1, band_rows>(
                panel + row, by_step_ + strip.first * pitch_ + first * width.size, depth,
                sums + row * width.size, first > start);
          for (int field = 0; is_last && field < strip.fields; ++field)
            rows.give(&part(*sums, field), width.size * in_a_number,
                      waves_of(strip.first_field + field));
        });
      }
    }
  }

  void direct() {
    std::memset(by_step_, 0, pitch_ * numbers() * sizeof(Number));
    int first_band = 0;
    while (first_band < bands_ && work_.starting_steps[first_band] >= steps_) ++first_band;
    if (isa == Isa::avx512 && work_.is_only_field) return sum_only_field(first_band);
    if (first_band < bands_)
      Rows(work_, first_band)
          .prefetch(work_.data.waves, least(fields_, widest_strip), work_.field_waves);
    for (int band = first_band; band < bands_; band += panel_bands) {
      const int count = least(panel_bands, bands_ - band);
      for (int next = band + count; next < least(band + count + panel_bands, bands_); ++next)
        prefetch_start(next);
      sum_panel(band, count);
    }
    give_spectra();
  }

 private:
  using Base = Quads<isa, Real>;
  using Base::in_a_number, Base::load, Base::store, Base::part;
  using Quad = typename Base::Quad;
  using Number = typename Base::Number;
  using Band = SimdBand<isa, Real>;
  using Rows = BandRows<isa, Real>;

  static constexpr int panel_bands = panel_rows / band_rows;
  static constexpr int widest_strip = isa == Isa::portable ? 1 : 3;

  // Fields that go through the products together, in a few SIMD numbers.
  struct Strip {
    std::ptrdiff_t first;  // number
    int width;
    int first_field, fields;
  };

  template <int value>
  struct Width {
    static constexpr int size = value;
  };

  // As many sums as the registers hold.
  static constexpr int rows_for(int width) {
    return isa == Isa::avx512 || (width == 1 && isa == Isa::avx2) ? 8 : 4;
  }

  static TASKRUN_INLINE int least(int a, int b) { return a < b ? a : b; }
  [[nodiscard]] std::ptrdiff_t numbers() const { return (fields_ + in_a_number - 1) / in_a_number; }

  [[nodiscard]] Strip strip_at(std::ptrdiff_t number) const {
    const auto left = static_cast<int>(numbers() - number);
    const int width = least(left == 4 ? 2 : left, widest_strip);
    const auto field = static_cast<int>(number * in_a_number);
    return {number, width, field, least(width * in_a_number, fields_ - field)};
  }

  template <class Visit>
  TASKRUN_INLINE void for_each_strip(const Visit& visit) const {
    for (Strip strip = strip_at(0); strip.width > 0; strip = strip_at(strip.first + strip.width)) {
      if (strip.width == 1)
        visit(strip, Width<1>());
      else if (strip.width == 2)
        visit(strip, Width<2>());
      else
        visit(strip, Width<3>());
    }
  }

  // sums[row][column] gains the sum over k of panel[row, k] numbers[k][column].
  template <int rows, int width, int row_stride, int depth_stride>
  static TASKRUN_INLINE void multiply(const Real* panel, const Number* numbers, int depth,
                                      Number* sums, bool adds) {
    Number tile[rows * width];
    TASKRUN_UNROLL
    for (int i = 0; i < rows * width; ++i) tile[i] = adds ? sums[i] : Number{};
#pragma GCC unroll 2
    for (int k = 0; k < depth; ++k, panel += depth_stride, numbers += width) {
      TASKRUN_UNROLL
      for (int i = 0; i < rows * width; ++i)
        tile[i] += numbers[i % width] * panel[std::ptrdiff_t{row_stride} * (i / width)];
    }
    TASKRUN_UNROLL
    for (int i = 0; i < rows * width; ++i) sums[i] = tile[i];
  }

  // Adds the sums over these bands' rows to those of each step.
  void sum_panel(int band, int count) {
    constexpr int chunk = 32;
    alignas(64) Real panel[chunk * panel_rows];
    BandStart states[panel_bands];
    Rows rows[2 * panel_bands];  // of the next panel too
    int start = steps_;
    for (int i = 0; i < least(2 * panel_bands, bands_ - band); ++i) rows[i] = Rows(work_, band + i);
    for (int i = 0; i < count; ++i) {
      states[i] = work_.starts[band + i];
      start = least(start, work_.starting_steps[band + i]);
    }
    for (int first = start; first < steps_; first += chunk) {
      const int steps = least(chunk, steps_ - first);
      std::ptrdiff_t idle = 0;  // the bands nearest to the pole, which have not started
      while (work_.starting_steps[band + idle] >= first + steps) ++idle;
      for (auto i = static_cast<int>(idle); i < count; ++i)
        fill_band(states[i], band + i, first, steps, panel + std::ptrdiff_t{i} * band_rows);
      for_each_strip([&](const Strip& strip, auto width) {
        constexpr int height = rows_for(width.size);
        Number* const waves = by_row_ + strip.first * panel_rows;
        for (int field = 0; first == start && field < width.size * in_a_number; ++field)
          for (std::ptrdiff_t i = 0; i < count; ++i)
            rows[i].take(field < strip.fields ? waves_of(strip.first_field + field) : nullptr,
                         &part(waves[i * band_rows * width.size], field), width.size * in_a_number);
        // What the next strip takes, or else the next panel, arrives during the products.
        Strip next = strip_at(strip.first + strip.width);
        const Rows* wanted = rows + (next.width == 0 ? panel_bands : 0);
        const Rows* const last_wanted = first == start ? wanted + panel_bands : wanted;
        if (next.width == 0) next = strip_at(0);
        const auto ask = [&] {
          (wanted++)->prefetch(waves_of(next.first_field), next.fields, work_.field_waves);
        };
        for (std::ptrdiff_t l = 0; l < steps; l += height) {
          if (wanted < last_wanted) ask();
          multiply<height, width.size, panel_rows, 1>(
              panel + l * panel_rows + idle * band_rows, waves + idle * band_rows * width.size,
              static_cast<int>(count - idle) * band_rows,
              by_step_ + strip.first * pitch_ + (first + l) * width.size, true);
        }
        while (wanted < last_wanted) ask();
      });
    }
  }

  // In a product, one field would leave most of a wide number idle. Here the lanes are rows.
  void sum_only_field(int first_band) {
    using Reals = typename Band::Reals;
    constexpr int chunk = 64;  // steps, whose sums stay in the first cache
    constexpr int together = 12;
    auto* const sums = reinterpret_cast<Reals*>(factors_ + 2 * steps_);
    std::memset(sums, 0, (steps_ + 1) * sizeof(Reals[quad]));
    for (int band = first_band; band < bands_; band += together) {
      const int count = least(together, bands_ - band);
      Reals rows[together][quad][Band::parts];
      BandStart states[together];
      for (int i = 0; i < count; ++i) {
        states[i] = work_.starts[band + i];
        Quad taken[band_rows];
        Rows(work_, band + i).take(work_.data.waves, taken, 1);
        for (int row = 0; row < band_rows; row += quad) {
          Base::transpose(taken[row], taken[row + 1], taken[row + 2], taken[row + 3]);
          for (int real = 0; real < quad; ++real)
            store(reinterpret_cast<Real*>(rows[i][real]) + row, taken[row + real]);
        }
      }
      for (int first = 0; first < steps_; first += chunk) {
        const int end = least(first + chunk, steps_);
        for (int i = 0; i < count; ++i) {
          if (const int next = band + together + i; end == steps_ && next < bands_) {
            prefetch_start(next);
            Rows(work_, next).prefetch(work_.data.waves, 1, 0);
          }
          if (const int start = work_.starting_steps[band + i]; start < end)
            Band::sum_rows(work_, band + i, states[i], start > first ? start : first, end, rows[i],
                           sums);
        }
      }
    }
    for (std::ptrdiff_t l = 0; l < steps_; ++l) {
      Quad folded[quad];
      for (int real = 0; real < quad; ++real) {
        const auto* const lanes = reinterpret_cast<const Real*>(sums + quad * l + real);
        folded[real] = load(lanes) + load(lanes + Band::lanes - quad);
      }
      Base::transpose(folded[0], folded[1], folded[2], folded[3]);
      part(by_step_[l], 0) = (folded[0] + folded[1]) + (folded[2] + folded[3]);
    }
    give_spectra();
  }

  // With zeros before the band starts, and after the last step up to a whole product.
  void fill_band(BandStart& state, int band, int first, int count, Real* panel) const {
    const int start = work_.starting_steps[band] - first;
    const int idle = start < 0 ? 0 : least(start, count);
    const auto clear = [panel](std::ptrdiff_t l) {
      std::memset(panel + l * panel_rows, 0, band_rows * sizeof(Real));
    };
    for (int l = 0; l < idle; ++l) clear(l);
    Band::template fill<panel_rows>(work_, band, state, first + idle, count - idle,
                                    panel + std::ptrdiff_t{idle} * panel_rows);
    for (int l = count; l % 8 != 0; ++l) clear(l);
  }

  [[nodiscard]] Real* waves_of(int field) const {
    return work_.data.waves + field * work_.field_waves;
  }

  void prefetch_start(int band) const {
    for (size_t at = 0; at < sizeof(BandStart); at += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(work_.starts + band) + at);
  }

  // Calls visit(the field's spectrum or null, its first quad by step, the quads from step to step).
  template <class Visit>
  TASKRUN_INLINE void for_each_field(const Visit& visit) const {
    for (Strip strip = strip_at(0); strip.width > 0; strip = strip_at(strip.first + strip.width))
      for (int field = 0; field < strip.width * in_a_number; ++field)
        visit(field < strip.fields
                  ? work_.data.spectra + (strip.first_field + field) * work_.field_coefficients
                  : nullptr,
              &part(by_step_[strip.first * pitch_], field),
              std::ptrdiff_t{strip.width} * in_a_number);
  }

  void take_spectra() const {
    const std::ptrdiff_t steps = steps_;
    const std::ptrdiff_t whole = work_.degrees / 2;  // steps with both their degrees
    const std::ptrdiff_t next_field = work_.field_coefficients;
    const Quad* const factors = factors_;
    for_each_field([&](const Real* spectrum, Quad* to, std::ptrdiff_t stride) {
      Quad from_above{};
      to[steps * stride] = Quad{};  // the recurrence takes an even number
      for (std::ptrdiff_t l = steps - 1; l >= 0; --l) {
        Quad own{};
        if (spectrum != nullptr) {
          __builtin_prefetch(spectrum + next_field + quad * (steps - 1 - l), 0, 2);
          own = l < whole ? load(spectrum + quad * l)
                          : Quad{spectrum[quad * l], spectrum[quad * l + 1], 0, 0};
        }
        to[l * stride] = own * factors[2 * l] + from_above;
        from_above = own * factors[2 * l + 1];
      }
    });
  }

  void give_spectra() const {
    const std::ptrdiff_t steps = steps_;
    const std::ptrdiff_t whole = work_.degrees / 2;
    const std::ptrdiff_t next_field = work_.field_coefficients;
    const Quad* const factors = factors_;
    for_each_field([&](Real* spectrum, const Quad* from, std::ptrdiff_t stride) {
      Quad below{};
      for (std::ptrdiff_t l = 0; spectrum != nullptr && l < steps; ++l) {
        __builtin_prefetch(spectrum + next_field + quad * l, 1, 2);
        const Quad own = from[l * stride] * factors[2 * l] + below * factors[2 * l + 1];
        below = from[l * stride];
        if (l < whole)
          store(spectrum + quad * l, own);
        else
          std::memcpy(spectrum + quad * l, &own, sizeof own / 2);
      }
    });
  }

  const LegendreWork<Real>& work_;
  int steps_;
  std::ptrdiff_t pitch_;  // steps that each strip has room for
  int fields_;
  int bands_;
  Number* by_step_;  // both are by strip, step or row, and number
  Number* by_row_;
  Quad* factors_;  // by step: upper and odd, and lower
};

template <Isa isa, class Real>
void transform_order_on_cpu(const LegendreWork<Real>& work) {
  SimdLegendre<isa, Real> order(work);
  work.direction == Direction::inverse ? order.inverse() : order.direct();
}

}  // namespace taskrun::spectral
