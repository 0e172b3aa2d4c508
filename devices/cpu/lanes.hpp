// The number type of a kernel body on a CPU: neighbouring columns in SIMD registers. It has the
// interface of devices/patterns/lane.hpp. Only for files compiled once per instruction set.
#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

#include "devices/cpu/simd_math.hpp"
#include "devices/patterns/inline.hpp"

namespace taskrun {
#ifndef TASKRUN_AHEAD
#define TASKRUN_AHEAD (2*sweep.block_width)
#endif
#ifndef TASKRUN_LOC
#define TASKRUN_LOC 3
#endif

#if TASKRUN_REGS == 1
#define TASKRUN_HALVES(function, ...) {TASKRUN_APPLY(function, low, __VA_ARGS__)}
#define HIGH(x)
#else
#define HIGH(x) x
#define TASKRUN_HALVES(function, ...) {TASKRUN_APPLY(function, low, __VA_ARGS__), TASKRUN_APPLY(function, high, __VA_ARGS__)}
#endif
#define TASKRUN_APPLY(function, h, ...) function(h)
#define BIN(Result, Operand, name, expr) friend TASKRUN_INLINE Result name(Operand A, Operand B) { Result r; { auto a=A.low, b=B.low; r.low = expr; } HIGH(({ auto a=A.high, b=B.high; r.high = expr; });) return r; }
#define UN(Result, name, expr) friend TASKRUN_INLINE Result name(Result A) { Result r; { auto a=A.low; r.low = expr; } HIGH(({ auto a=A.high; r.high = expr; });) return r; }

template <class RealType, class Arch = xsimd::default_arch>
struct Lanes {
  using Real = RealType;
  using Batch = xsimd::batch<Real, Arch>;
  using Bools = xsimd::batch_bool<Real, Arch>;
  using Raw = typename Batch::register_type;
  using RawBools = typename Bools::register_type;
  static constexpr int half = Batch::size;
  static constexpr int width = half HIGH(* 2);

  struct Mask {
    RawBools low; HIGH(RawBools high;)
    BIN(Mask, Mask, operator&, Bools(a) & Bools(b))
    BIN(Mask, Mask, operator|, Bools(a) | Bools(b))
    UN(Mask, operator!, ~Bools(a))
    friend TASKRUN_INLINE bool any(Mask a) { return xsimd::any(Bools(a.low) HIGH(| Bools(a.high))); }
    friend TASKRUN_INLINE Lanes select(Mask m, Lanes a, Lanes b) {
      Lanes r; r.low = xsimd::select(Bools(m.low), Batch(a.low), Batch(b.low));
      HIGH(r.high = xsimd::select(Bools(m.high), Batch(a.high), Batch(b.high));) return r;
    }
    friend TASKRUN_INLINE Lanes where(Mask m, Lanes a) { return select(m, a, 0); }
  };

  Raw low; HIGH(Raw high;)

  Lanes() = default;
  template <class Number>
  TASKRUN_INLINE Lanes(Number number) { low = Batch(static_cast<Real>(number)); HIGH(high = low;) }

  static TASKRUN_INLINE Lanes load(const Real* from) {
    Lanes r; r.low = Batch::load_unaligned(from); HIGH(r.high = Batch::load_unaligned(from + half);) return r;
  }
  TASKRUN_INLINE void store(Real* to) const { Batch(low).store_unaligned(to); HIGH(Batch(high).store_unaligned(to + half);) }
  TASKRUN_INLINE void store_past_cache(Real* to) const { simd::stream(to, Batch(low)); HIGH(simd::stream(to + half, Batch(high));) }

  BIN(Lanes, Lanes, operator+, a + b)
  BIN(Lanes, Lanes, operator-, a - b)
  BIN(Lanes, Lanes, operator*, a * b)
  BIN(Lanes, Lanes, operator/, a / b)
  UN(Lanes, operator-, -a)
  friend TASKRUN_INLINE void operator+=(Lanes& a, Lanes b) { a = a + b; }
  friend TASKRUN_INLINE void operator-=(Lanes& a, Lanes b) { a = a - b; }
  BIN(Mask, Lanes, operator<, Batch(a) < Batch(b))
  BIN(Mask, Lanes, operator<=, Batch(a) <= Batch(b))
  BIN(Mask, Lanes, operator>, Batch(b) < Batch(a))
  BIN(Mask, Lanes, operator>=, Batch(b) <= Batch(a))
  BIN(Mask, Lanes, operator==, Batch(a) == Batch(b))
  BIN(Lanes, Lanes, min, xsimd::min(Batch(a), Batch(b)))
  BIN(Lanes, Lanes, max, xsimd::max(Batch(a), Batch(b)))
  UN(Lanes, abs, xsimd::abs(Batch(a)))
  UN(Lanes, sqrt, xsimd::sqrt(Batch(a)))
#ifdef XMATH
  UN(Lanes, exp, xsimd::exp(Batch(a)))
  UN(Lanes, log, xsimd::log(Batch(a)))
#else
  UN(Lanes, exp, simd::exp(Batch(a)))
  UN(Lanes, log, simd::log(Batch(a)))
#endif
};

}  // namespace taskrun
