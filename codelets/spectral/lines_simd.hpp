// Pairs of real lines into and out of a CPU's complex transform. Only for files compiled once per
// instruction set.
#pragma once

#include "codelets/spectral/fft_simd.hpp"

namespace taskrun::spectral {

template <Isa isa, class Real>
class SimdLines : Quads<isa, Real> {
 public:
  explicit SimdLines(const LineWork<Real>& work)
      : work_(work), data_(static_cast<Element*>(work.room)) {}

  // A few fields at a time, so that both the tables and the waves' cache lines are used again.
  void run() {
    const LineData<Real>& data = work_.data;
    for (std::int64_t first_field = 0; first_field < data.fields; first_field += lanes) {
      const std::int64_t end_field =
          first_field + lanes < data.fields ? first_field + lanes : data.fields;
      for (int first = 0, end = 0; first < work_.pair_count; first = end) {
        while (end < work_.pair_count && work_.pairs[end].length == work_.pairs[first].length)
          ++end;
        for (std::int64_t field = first_field; field < end_field; ++field)
          for (int pair = first; pair < end; ++pair)
            add(work_.plans[pair], work_.pairs[pair], field);
      }
    }
    advance();
    advance();
    if (data.bypass_cache) simd::finish_streaming();
  }

 private:
  using Base = Quads<isa, Real>;
  using Base::lanes, Base::load, Base::store, Base::part, Base::transpose;
  using Quad = typename Base::Quad;
  using Element = typename SimdFft<isa, Real>::Element;

  struct Slot {
    Real* first = nullptr;
    Real* second = nullptr;
    Real* waves = nullptr;
    std::ptrdiff_t stride = 0;
    int cutoff = -1;
    int stored = -1;
    bool is_lone = false;

    [[nodiscard]] TASKRUN_INLINE Quad wave(int m) const {
      if (m > cutoff) return Quad{};
      const Quad value = load(waves + m * stride);
      return is_lone ? Base::low_half(value) : value;
    }
    TASKRUN_INLINE void set_wave(int m, Quad value) const {
      if (m <= cutoff) store(waves + m * stride, is_lone ? Base::low_half(value) : value);
    }
    TASKRUN_INLINE void prefetch_wave(int m) const {
      if (m <= cutoff) __builtin_prefetch(waves + m * stride, 0, 2);
    }
  };

  // The pairs of one transform.
  struct Batch {
    CpuLine<Real> plan{};
    int count = 0;
    Slot slots[lanes];

    [[nodiscard]] bool is_full() const {
      return count == (plan.turns != nullptr ? lanes / quad : lanes);
    }
  };

  void add(const CpuLine<Real>& plan, const LinePair& pair, std::int64_t field) {
    if (next_->count > 0 &&
        (next_->plan.turns != plan.turns || next_->plan.fft != plan.fft || next_->is_full()))
      advance();
    Real* const points = work_.data.points + field * work_.field_points;
    next_->plan = plan;
    next_->slots[next_->count++] = {points + pair.first,
                                    points + pair.second,
                                    work_.data.waves + field * work_.field_waves + pair.waves,
                                    pair.wave_stride,
                                    pair.cutoff,
                                    pair.stored,
                                    pair.is_lone};
  }

  // A batch runs only when the next one is known, whose data it can ask for.
  void advance() {
    if (due_->count > 0) transform(*due_);
    for (int slot = 0; slot < due_->count; ++slot) due_->slots[slot] = {};
    due_->count = 0;
    Batch* const done = due_;
    due_ = next_;
    next_ = done;
  }

  void transform(const Batch& batch) {
    const CpuFft<Real>& fft = *batch.plan.fft;
    const bool is_inverse = work_.direction == Direction::inverse;
    const bool by_points = batch.plan.turns != nullptr;
    const int quads = by_points ? batch.count : (batch.count + quad - 1) / quad;
    for (int index = 0; index < quads; ++index) {
      const Slot* const four = batch.slots + std::ptrdiff_t{quad} * (by_points ? 0 : index);
      if (by_points)
        is_inverse ? spread_waves(batch.plan, batch.slots[index], index)
                   : take_points(fft, batch.slots[index], index);
      else
        is_inverse ? spread_waves(fft, four, index) : take_points(fft, four, index);
    }
    // Idle lanes must not grow without bound.
    for (int index = quads; index < Base::in_a_number; ++index)
      for (int k = 0; k < fft.length; ++k)
        part(data_[k].re, index) = part(data_[k].im, index) = Quad{};

    Errands<isa> errands =
        errands_for(next_->slots[0], next_->count > 0 ? next_->plan : CpuLine<Real>{});
    SimdFft<isa, Real>::transform(fft, data_, data_ + fft.length, errands);

    for (int index = 0; index < quads; ++index) {
      const Slot* const four = batch.slots + std::ptrdiff_t{quad} * (by_points ? 0 : index);
      if (by_points)
        is_inverse ? give_points(fft, batch.slots[index], index)
                   : gather_waves(batch.plan, batch.slots[index], index);
      else
        is_inverse ? give_points(fft, four, index) : gather_waves(fft, four, index);
    }
    for (const Slot* slot = batch.slots; !is_inverse && slot < batch.slots + batch.count; ++slot)
      for (int m = slot->cutoff + 1; m <= slot->stored; ++m)
        store(slot->waves + m * slot->stride, Quad{});
  }

  [[nodiscard]] bool bypasses(const Slot& slot) const {
    const auto misalignment = [](const Real* at) {
      return reinterpret_cast<std::uintptr_t>(at) % sizeof(Quad);
    };
    return work_.data.bypass_cache && misalignment(slot.first) + misalignment(slot.second) == 0;
  }

  [[nodiscard]] Errands<isa> errands_for(const Slot& slot, const CpuLine<Real>& plan) const {
    if (plan.fft == nullptr || work_.are_interleaved || (plan.turns != nullptr && bypasses(slot)))
      return {};
    const int length = plan.fft->length * (plan.turns != nullptr ? quad : 1);
    const auto bytes = [](const Real* at) { return reinterpret_cast<const char*>(at); };
    return {bytes(slot.first), bytes(slot.second), bytes(slot.first + length)};
  }

  // Four points of both lines.
  TASKRUN_INLINE static Complex<Quad> points_at(const Slot& slot, std::ptrdiff_t at,
                                                bool are_interleaved) {
    if (!are_interleaved) return {load(slot.first + at), load(slot.second + at)};
    const Quad low = load(slot.first + 2 * at);
    const Quad high = load(slot.first + 2 * at + quad);
    return {__builtin_shufflevector(low, high, 0, 2, 4, 6),
            __builtin_shufflevector(low, high, 1, 3, 5, 7)};
  }
  TASKRUN_INLINE static void set_points(const Slot& slot, std::ptrdiff_t at, bool are_interleaved,
                                        Quad first, Quad second) {
    if (are_interleaved) {
      store(slot.first + 2 * at, __builtin_shufflevector(first, second, 0, 4, 1, 5));
      store(slot.first + 2 * at + quad, __builtin_shufflevector(first, second, 2, 6, 3, 7));
    } else {
      store(slot.second + at, second);
      store(slot.first + at, first);
    }
  }

  // The terms k and -k of the complex line, from the real and imaginary parts of both lines' waves.
  TASKRUN_INLINE static void join(const Complex<Quad>& first, const Complex<Quad>& second,
                                  Element& term, Element& mirror, int index) {
    part(mirror.re, index) = first.re + second.im;
    part(mirror.im, index) = second.re - first.im;
    part(term.re, index) = first.re - second.im;
    part(term.im, index) = second.re + first.im;
  }
  // The reverse, times two. The direct transform has the parts of its terms swapped.
  TASKRUN_INLINE static void split(Element& term, Element& mirror, int index, Complex<Quad>& first,
                                   Complex<Quad>& second) {
    first = {part(term.im, index) + part(mirror.im, index),
             part(term.re, index) - part(mirror.re, index)};
    second = {part(term.re, index) + part(mirror.re, index),
              part(mirror.im, index) - part(term.im, index)};
  }

  // With four points in a quad, a first pass of radix 4 goes across the lanes. The waves k, k + n,
  // k - n and k - 2 n make term k of a transform of length n.
  [[gnu::noinline]] void spread_waves(const CpuLine<Real>& plan, const Slot slot, int index) const {
    constexpr Quad conjugate{1, -1, 1, -1};
    const int n = plan.fft->length;
    const int* const positions = plan.fft->positions;
    const Real* turns = plan.turns;
    Element* const data = data_;
    for (int k = 0; 2 * k <= n; ++k, turns += 2 * quad) {
      const Quad own = k == 0 ? slot.wave(0) * Quad{1, 0, 1, 0} : slot.wave(k);
      const Quad above = slot.wave(n + k);
      const Quad below = slot.wave(n - k);
      const Quad far = slot.wave(2 * n - k);
      const Quad even = own + far * conjugate;
      const Quad odd = own - far * conjugate;
      const Quad sum = above + below * conjugate;
      const Quad turned = Base::swap_neighbours(above - below * conjugate);
      Complex<Quad> first{even + sum, odd - turned * conjugate};
      Complex<Quad> second{even - sum, odd + turned * conjugate};
      transpose(first.re, first.im, second.re, second.im);
      const Complex<Quad> twiddle{load(turns), load(turns + quad)};
      join(first * twiddle, second * twiddle, data[positions[k]],
           data[positions[k == 0 ? 0 : n - k]], index);
    }
  }

  [[gnu::noinline]] void gather_waves(const CpuLine<Real>& plan, const Slot slot, int index) const {
    constexpr Quad conjugate{1, -1, 1, -1};
    const int n = plan.fft->length;
    const Real scale = Real{1} / static_cast<Real>(2 * quad * n);
    const Real* turns = plan.turns;
    Element* const data = data_;
    for (int k = 0; 2 * k <= n && k <= slot.cutoff; ++k, turns += 2 * quad) {
      Complex<Quad> first, second;
      split(data[k], data[k == 0 ? 0 : n - k], index, first, second);
      const Complex<Quad> twiddle{load(turns) * scale, load(turns + quad) * -scale};
      first = first * twiddle;
      second = second * twiddle;
      transpose(first.re, first.im, second.re, second.im);
      const Quad even = first.re + second.re;
      const Quad odd = first.re - second.re;
      const Quad sum = first.im + second.im;
      const Quad turned = Base::swap_neighbours(first.im - second.im);
      slot.set_wave(2 * n - k, (even - sum) * conjugate);
      slot.set_wave(n - k, odd * conjugate - turned);
      slot.set_wave(n + k, odd + turned * conjugate);
      slot.set_wave(k, even + sum);
    }
  }

  [[gnu::noinline]] void give_points(const CpuFft<Real>& fft, const Slot slot, int index) const {
    const Slot next = next_->slots[index];
    const bool bypass_cache = bypasses(slot);
    const bool are_interleaved = work_.are_interleaved;
    const int n = fft.length;
    Element* const data = data_;
    for (int k = 0; k < n; ++k) {
      next.prefetch_wave(k);
      next.prefetch_wave(k + n);
      const std::ptrdiff_t at = std::ptrdiff_t{quad} * k;
      if (bypass_cache) {
        Base::store_past_cache(slot.second + at, part(data[k].im, index));
        Base::store_past_cache(slot.first + at, part(data[k].re, index));
      } else {
        set_points(slot, at, are_interleaved, part(data[k].re, index), part(data[k].im, index));
      }
    }
  }

  [[gnu::noinline]] void take_points(const CpuFft<Real>& fft, const Slot slot, int index) const {
    const bool are_interleaved = work_.are_interleaved;
    const int n = fft.length;
    const int* const positions = fft.positions;
    Element* const data = data_;
    for (int k = 0; k < n; ++k) {
      slot.prefetch_wave(k);
      slot.prefetch_wave(k + n);
      const Complex<Quad> points = points_at(slot, std::ptrdiff_t{quad} * k, are_interleaved);
      part(data[positions[k]].im, index) = points.re;
      part(data[positions[k]].re, index) = points.im;
    }
  }

  // The same four with a line in each lane. Slots past the last have no points and no waves.
  [[gnu::noinline]] void spread_waves(const CpuFft<Real>& fft, const Slot* slots, int index) const {
    for (int k = 0; 2 * k <= fft.length; ++k) {
      Complex<Quad> first{slots[0].wave(k), slots[1].wave(k)};
      Complex<Quad> second{slots[2].wave(k), slots[3].wave(k)};
      transpose(first.re, first.im, second.re, second.im);
      if (k == 0) first.im = second.im = Quad{};
      join(first, second, data_[fft.positions[k]],
           data_[fft.positions[k == 0 ? 0 : fft.length - k]], index);
    }
  }

  [[gnu::noinline]] void gather_waves(const CpuFft<Real>& fft, const Slot* slots, int index) const {
    const Real scale = Real{1} / static_cast<Real>(2 * fft.length);
    for (int k = 0; 2 * k < fft.length; ++k) {
      Complex<Quad> first, second;
      split(data_[k], data_[k == 0 ? 0 : fft.length - k], index, first, second);
      transpose(first.re, first.im, second.re, second.im);
      slots[0].set_wave(k, first.re * scale);
      slots[1].set_wave(k, first.im * scale);
      slots[2].set_wave(k, second.re * scale);
      slots[3].set_wave(k, second.im * scale);
    }
  }

  [[gnu::noinline]] void give_points(const CpuFft<Real>& fft, const Slot* slots, int index) const {
    const std::ptrdiff_t step = work_.are_interleaved ? 2 : 1;
    int at = 0;
    for (; at + quad <= fft.length; at += quad) {
      Quad first[quad], second[quad];
      for (int i = 0; i < quad; ++i) {
        first[i] = part(data_[at + i].re, index);
        second[i] = part(data_[at + i].im, index);
      }
      transpose(first[0], first[1], first[2], first[3]);
      transpose(second[0], second[1], second[2], second[3]);
      for (int i = 0; i < quad; ++i)
        if (slots[i].first != nullptr) set_points(slots[i], at, step == 2, first[i], second[i]);
    }
    for (; at < fft.length; ++at) {
      for (int i = 0; i < quad && slots[i].first != nullptr; ++i) {
        slots[i].second[at * step] = part(data_[at].im, index)[i];
        slots[i].first[at * step] = part(data_[at].re, index)[i];
      }
    }
  }

  [[gnu::noinline]] void take_points(const CpuFft<Real>& fft, const Slot* slots, int index) const {
    const std::ptrdiff_t step = work_.are_interleaved ? 2 : 1;
    const auto slot = [slots](int i) -> const Slot& {
      return slots[slots[i].first != nullptr ? i : 0];
    };
    int at = 0;
    for (; at + quad <= fft.length; at += quad) {
      Complex<Quad> points[quad];
      for (int i = 0; i < quad; ++i) points[i] = points_at(slot(i), at, step == 2);
      transpose(points[0].re, points[1].re, points[2].re, points[3].re);
      transpose(points[0].im, points[1].im, points[2].im, points[3].im);
      for (int i = 0; i < quad; ++i) {
        part(data_[fft.positions[at + i]].im, index) = points[i].re;
        part(data_[fft.positions[at + i]].re, index) = points[i].im;
      }
    }
    for (; at < fft.length; ++at) {
      for (int i = 0; i < quad; ++i) {
        part(data_[fft.positions[at]].im, index)[i] = slot(i).first[at * step];
        part(data_[fft.positions[at]].re, index)[i] = slot(i).second[at * step];
      }
    }
  }

  const LineWork<Real>& work_;
  Element* data_;
  Batch batches_[2];
  Batch* due_ = batches_;
  Batch* next_ = batches_ + 1;
};

template <Isa isa, class Real>
void transform_lines_on_cpu(const LineWork<Real>& work) {
  SimdLines<isa, Real>(work).run();
}

}  // namespace taskrun::spectral
