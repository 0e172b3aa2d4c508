// The number type of a kernel body on a CPU: a few SIMD registers of neighbouring columns. It has
// the interface of devices/patterns/lane.hpp. Only for files compiled once per instruction set.
#pragma once

#include <algorithm>
#include <cstdint>
#include <xsimd/xsimd.hpp>

#include "devices/cpu/simd_math.hpp"
#include "devices/patterns/inline.hpp"

#ifndef TASKRUN_REGS
#define TASKRUN_REGS 2
#endif
#ifndef TASKRUN_AHEAD
#define TASKRUN_AHEAD (2*sweep.block_width)
#endif
#ifndef TASKRUN_LOC
#define TASKRUN_LOC 3
#endif
namespace taskrun {

// Applies an expression of `i` to each register.
#define TASKRUN_EACH(Result, expression)                           \
  Result result;                                                   \
  TASKRUN_UNROLL                                                   \
  for (int i = 0; i < registers; ++i) result.part[i] = expression; \
  return result

// Two registers side by side give the processor independent work during a body's long chains.
template <class RealType, class Arch = xsimd::default_arch>
struct Lanes {
  using Real = RealType;
  using Batch = xsimd::batch<Real, Arch>;
  static constexpr int registers = TASKRUN_REGS;
  static constexpr int width = registers * static_cast<int>(Batch::size);

  struct Mask {
    xsimd::batch_bool<Real, Arch> part[registers];

    friend TASKRUN_INLINE Mask operator&(Mask a, Mask b) { TASKRUN_EACH(Mask, a.part[i] & b.part[i]); }
    friend TASKRUN_INLINE Mask operator|(Mask a, Mask b) { TASKRUN_EACH(Mask, a.part[i] | b.part[i]); }
    friend TASKRUN_INLINE Mask operator!(Mask a) { TASKRUN_EACH(Mask, ~a.part[i]); }
    friend TASKRUN_INLINE bool any(Mask a) {
      for (int i = 1; i < registers; ++i) a.part[0] = a.part[0] | a.part[i];
      return xsimd::any(a.part[0]);
    }
    friend TASKRUN_INLINE Lanes select(Mask m, Lanes a, Lanes b) {
      TASKRUN_EACH(Lanes, xsimd::select(m.part[i], a.part[i], b.part[i]));
    }
    friend TASKRUN_INLINE Lanes where(Mask m, Lanes a) {
      TASKRUN_EACH(Lanes, xsimd::select(m.part[i], a.part[i], Batch(0)));
    }
  };

  Batch part[registers];

  Lanes() = default;
  template <class Number>
  TASKRUN_INLINE Lanes(Number number) {
    for (int i = 0; i < registers; ++i) part[i] = Batch(static_cast<Real>(number));
  }

  static TASKRUN_INLINE Lanes load(const Real* from) {
    TASKRUN_EACH(Lanes, Batch::load_unaligned(from + i * Batch::size));
  }
  TASKRUN_INLINE void store(Real* to) const {
    for (int i = 0; i < registers; ++i) part[i].store_unaligned(to + i * Batch::size);
  }
  // Needs an aligned address, and a fence before another thread reads.
  TASKRUN_INLINE void store_past_cache(Real* to) const {
    for (int i = 0; i < registers; ++i) simd::stream(to + i * Batch::size, part[i]);
  }

  friend TASKRUN_INLINE Lanes operator+(Lanes a, Lanes b) { TASKRUN_EACH(Lanes, a.part[i] + b.part[i]); }
  friend TASKRUN_INLINE Lanes operator-(Lanes a, Lanes b) { TASKRUN_EACH(Lanes, a.part[i] - b.part[i]); }
  friend TASKRUN_INLINE Lanes operator*(Lanes a, Lanes b) { TASKRUN_EACH(Lanes, a.part[i] * b.part[i]); }
  friend TASKRUN_INLINE Lanes operator/(Lanes a, Lanes b) { TASKRUN_EACH(Lanes, a.part[i] / b.part[i]); }
  friend TASKRUN_INLINE Lanes operator-(Lanes a) { TASKRUN_EACH(Lanes, -a.part[i]); }
  friend TASKRUN_INLINE void operator+=(Lanes& a, Lanes b) { a = a + b; }
  friend TASKRUN_INLINE void operator-=(Lanes& a, Lanes b) { a = a - b; }

  friend TASKRUN_INLINE Mask operator<(Lanes a, Lanes b) { TASKRUN_EACH(Mask, a.part[i] < b.part[i]); }
  friend TASKRUN_INLINE Mask operator<=(Lanes a, Lanes b) { TASKRUN_EACH(Mask, a.part[i] <= b.part[i]); }
  friend TASKRUN_INLINE Mask operator>(Lanes a, Lanes b) { return b < a; }
  friend TASKRUN_INLINE Mask operator>=(Lanes a, Lanes b) { return b <= a; }
  friend TASKRUN_INLINE Mask operator==(Lanes a, Lanes b) { TASKRUN_EACH(Mask, a.part[i] == b.part[i]); }

  friend TASKRUN_INLINE Lanes min(Lanes a, Lanes b) { TASKRUN_EACH(Lanes, xsimd::min(a.part[i], b.part[i])); }
  friend TASKRUN_INLINE Lanes max(Lanes a, Lanes b) { TASKRUN_EACH(Lanes, xsimd::max(a.part[i], b.part[i])); }
  friend TASKRUN_INLINE Lanes abs(Lanes a) { TASKRUN_EACH(Lanes, xsimd::abs(a.part[i])); }
  friend TASKRUN_INLINE Lanes sqrt(Lanes a) { TASKRUN_EACH(Lanes, xsimd::sqrt(a.part[i])); }
#ifdef XMATH
  friend TASKRUN_INLINE Lanes exp(Lanes a) { TASKRUN_EACH(Lanes, xsimd::exp(a.part[i])); }
  friend TASKRUN_INLINE Lanes log(Lanes a) { TASKRUN_EACH(Lanes, xsimd::log(a.part[i])); }
#else
  friend TASKRUN_INLINE Lanes exp(Lanes a) { TASKRUN_EACH(Lanes, simd::exp(a.part[i])); }
  friend TASKRUN_INLINE Lanes log(Lanes a) { TASKRUN_EACH(Lanes, simd::log(a.part[i])); }
#endif
};

#undef TASKRUN_EACH

}  // namespace taskrun
