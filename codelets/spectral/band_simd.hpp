// One band of one order of the Legendre stage on a CPU: its rows' waves, and its recurrence. Only
// for files compiled once per instruction set.
#pragma once

#include "codelets/spectral/cpu_legendre.hpp"
#include "codelets/spectral/quads.hpp"

namespace taskrun::spectral {

// Between the even and odd sums of a row, and the waves of that row and its mirror.
template <Isa isa, class Real>
class BandRows : Quads<isa, Real> {
  using Base = Quads<isa, Real>;
  using Quad = typename Base::Quad;

 public:
  BandRows() = default;
  TASKRUN_INLINE BandRows(const LegendreWork<Real>& work, int band)
      : factors_(work.factors + std::ptrdiff_t{band} * band_rows * quad) {
    for (int first = band * band_rows; first < work.row_count && first < (band + 1) * band_rows;
         first += together) {
      const FourierRow& row = work.rows[first];
      if (work.m <= row.stored)
        groups_[count_++] = {first % band_rows, row.stride / quad,
                             row.start + std::ptrdiff_t{work.m} * row.stride};
    }
  }

  [[nodiscard]] bool is_stored() const { return count_ > 0; }

  TASKRUN_INLINE void prefetch(const Real* waves, int fields, std::ptrdiff_t field_waves) const {
    for (int field = 0; field < fields; ++field, waves += field_waves)
      for (const Group* group = groups_; group < groups_ + count_; ++group)
        for (size_t at = 0; at < together * sizeof(Quad); at += 64)
          __builtin_prefetch(reinterpret_cast<const char*>(waves + group->start) + at, 0, 2);
  }

  // Both have a quad of sums every `stride`.
  TASKRUN_INLINE void give(const Quad* sums, std::ptrdiff_t stride, Real* waves) const {
    for_each_row([&](std::ptrdiff_t row, std::ptrdiff_t place) {
      const Quad sum = sums[row * stride] * Base::load(factors_ + row * quad);
      Base::store(waves + place, sum * Quad{1, 1, -1, -1} + Base::swap_halves(sum));
    });
  }

  // Zeros without `waves`.
  TASKRUN_INLINE void take(const Real* waves, Quad* sums, std::ptrdiff_t stride) const {
    if (waves == nullptr || count_ < band_rows / together || groups_[count_ - 1].rows < together)
      for (std::ptrdiff_t row = 0; row < band_rows; ++row) sums[row * stride] = Quad{};
    if (waves == nullptr) return;
    for_each_row([&](std::ptrdiff_t row, std::ptrdiff_t place) {
      const Quad wave = Base::load(waves + place);
      sums[row * stride] =
          (wave * Quad{1, 1, -1, -1} + Base::swap_halves(wave)) * Base::load(factors_ + row * quad);
    });
  }

 private:
  static constexpr int together = FourierLayout::interleaved_rows;

  struct Group {
    int first_row, rows;
    std::ptrdiff_t start;
  };

  template <class Visit>
  TASKRUN_INLINE void for_each_row(const Visit& visit) const {
    for (int index = 0; index < count_; ++index) {
      const Group group = groups_[index];
      TASKRUN_UNROLL
      for (std::ptrdiff_t row = 0; row < together; ++row)
        if (row < group.rows) visit(group.first_row + row, group.start + quad * row);
    }
  }

  const Real* factors_ = nullptr;
  int count_ = 0;
  Group groups_[band_rows / together];
};

// A SIMD number holds neighbouring rows here.
template <Isa isa, class Real>
class SimdBand {
  using Quad = typename Quads<isa, Real>::Quad;

 public:
  static constexpr int lanes = lanes_of<double>(isa);
  static constexpr int parts = band_rows / lanes;
  using Reals = typename VectorOf<Real, lanes>::Type;

  // The values of some steps, rounded up to an even number.
  template <int pitch>
  static TASKRUN_INLINE void fill(const LegendreWork<Real>& work, int band, BandStart& state,
                                  int first, int count, Real* panel) {
    recur<parts>(work, band, 0, state, first, first + count,
                 [&](std::ptrdiff_t l, const Reals* values) {
                   TASKRUN_UNROLL
                   for (int part = 0; part < parts; ++part)
                     reinterpret_cast<Reals*>(panel + (l - first) * pitch)[part] = values[part];
                 });
  }

  // The inverse transform of a single field, for which a panel would cost as much as its product.
  // Both `terms` by step and `sums` by row have a quad every `stride`.
  static void sum_steps(const LegendreWork<Real>& work, int band, int first, int end,
                        const Quad* terms, std::ptrdiff_t stride, Quad* sums) {
    BandStart state = work.starts[band];
    for (int start = 0; start < parts; start += 2) {
      Reals own[2][quad] = {};
      recur<2>(work, band, start, state, first, end, [&](std::ptrdiff_t l, const Reals* values) {
        TASKRUN_UNROLL
        for (int i = 0; i < 2 * quad; ++i)
          own[i % 2][i / 2] +=
              values[i % 2] * reinterpret_cast<const Real*>(terms + l * stride)[i / 2];
      });
      TASKRUN_UNROLL
      for (int row = 0; row < 2 * lanes; row += quad) {
        Quad turned[quad];
        TASKRUN_UNROLL
        for (int i = 0; i < quad; ++i)
          std::memcpy(&turned[i], reinterpret_cast<const Real*>(&own[row / lanes][i]) + row % lanes,
                      sizeof(Quad));
        Quads<isa, Real>::transpose(turned[0], turned[1], turned[2], turned[3]);
        TASKRUN_UNROLL
        for (int i = 0; i < quad; ++i) sums[(start * lanes + row + i) * stride] = turned[i];
      }
    }
  }

  // The direct transform of a single field. `rows` has each of a quad's four reals for all rows.
  // Each step has four sums, whose lanes are yet to be added up.
  static TASKRUN_INLINE void sum_rows(const LegendreWork<Real>& work, int band, BandStart& state,
                                      int first, int end, const Reals (&rows)[quad][parts],
                                      Reals* sums) {
    Reals own[quad][parts];
    TASKRUN_UNROLL
    for (int i = 0; i < quad * parts; ++i) own[i / parts][i % parts] = rows[i / parts][i % parts];
    recur<parts>(work, band, 0, state, first, end, [&](std::ptrdiff_t l, const Reals* values) {
      TASKRUN_UNROLL
      for (int i = 0; i < quad; ++i) {
        Reals sum = sums[quad * l + i];
        TASKRUN_UNROLL
        for (int part = 0; part < parts; ++part) sum += values[part] * own[i][part];
        sums[quad * l + i] = sum;
      }
    });
  }

 private:
  using Doubles = typename VectorOf<double, lanes>::Type;

  // Calls use(step, its values) for some parts of a band, two steps at a time.
  template <int count, class Use>
  static TASKRUN_INLINE void recur(const LegendreWork<Real>& work, int band, int first_part,
                                   BandStart& state, int first, int end, const Use& use) {
    auto* const kept_before = reinterpret_cast<Doubles*>(state.before) + first_part;
    auto* const kept_at = reinterpret_cast<Doubles*>(state.at) + first_part;
    const double* squares =
        work.squared_sines + std::ptrdiff_t{band} * band_rows + std::ptrdiff_t{first_part} * lanes;
    Doubles before[count], at[count];
    TASKRUN_UNROLL
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      before[i] = kept_before[i];
      at[i] = kept_at[i];
    }
    const RecurrenceStep* const steps = work.steps;
    const auto advance = [&](std::ptrdiff_t l, const Doubles* now, Doubles* other)
        __attribute__((always_inline)) {
      Reals values[count];
      TASKRUN_UNROLL
      for (int i = 0; i < count; ++i) values[i] = __builtin_convertvector(now[i], Reals);
      use(l, values);
      if (count < parts) asm("" : "+r"(squares));  // the sums need their registers
      const double a = steps[l].a;
      const double b = steps[l].b;
      TASKRUN_UNROLL
      for (std::ptrdiff_t i = 0; i < count; ++i) {
        Doubles x;
        std::memcpy(&x, squares + i * lanes, sizeof x);
        other[i] = (x * a + b) * now[i] - other[i];
      }
    };
    for (std::ptrdiff_t l = first; l < end; l += 2) {
      advance(l, at, before);
      advance(l + 1, before, at);
    }
    TASKRUN_UNROLL
    for (int i = 0; i < count; ++i) {
      kept_before[i] = before[i];
      kept_at[i] = at[i];
    }
  }
};

}  // namespace taskrun::spectral
