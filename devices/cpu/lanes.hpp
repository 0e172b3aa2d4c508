// The number type of a kernel body on a CPU: neighbouring columns in SIMD registers. It has the
// interface of devices/patterns/lane.hpp. Only for files compiled once per instruction set.
#pragma once

#include <xsimd/xsimd.hpp>

#include "devices/cpu/simd_math.hpp"
#include "devices/patterns/inline.hpp"

namespace taskrun {

// Two registers give the processor independent work along a body's long chains, and with AVX2 they
// fill a cache line. They are bare, named members: GCC would keep an array, or xsimd's classes, in
// memory, at half the speed.
template <class RealType, class Arch = xsimd::default_arch>
struct Lanes {
  using Real = RealType;
  using Batch = xsimd::batch<Real, Arch>;
  using Bools = xsimd::batch_bool<Real, Arch>;
  using Register = typename Batch::register_type;
  static constexpr int half = Batch::size;
  static constexpr int width = 2 * half;

  struct Mask {
    typename Bools::register_type low, high;

    friend TASKRUN_INLINE Mask operator&(Mask a, Mask b) {
      return {Bools(a.low) & Bools(b.low), Bools(a.high) & Bools(b.high)};
    }
    friend TASKRUN_INLINE Mask operator|(Mask a, Mask b) {
      return {Bools(a.low) | Bools(b.low), Bools(a.high) | Bools(b.high)};
    }
    friend TASKRUN_INLINE Mask operator!(Mask a) { return {~Bools(a.low), ~Bools(a.high)}; }
    friend TASKRUN_INLINE bool any(Mask a) { return xsimd::any(Bools(a.low) | Bools(a.high)); }
    friend TASKRUN_INLINE Lanes select(Mask m, Lanes a, Lanes b) {
      return {xsimd::select(Bools(m.low), Batch(a.low), Batch(b.low)),
              xsimd::select(Bools(m.high), Batch(a.high), Batch(b.high))};
    }
    friend TASKRUN_INLINE Lanes where(Mask m, Lanes a) { return select(m, a, 0); }
  };

  Register low, high;

  Lanes() = default;
  TASKRUN_INLINE Lanes(Register first, Register second) : low(first), high(second) {}
  template <class Number>
  TASKRUN_INLINE Lanes(Number number) : low(Batch(static_cast<Real>(number))), high(low) {}

  template <class Stored>
  static TASKRUN_INLINE Lanes load(const Stored* from) {
    return {Batch::load_unaligned(from), Batch::load_unaligned(from + half)};
  }
  template <class Stored>
  TASKRUN_INLINE void store(Stored* to) const {
    Batch(low).store_unaligned(to);
    Batch(high).store_unaligned(to + half);
  }
  // Needs an aligned address, and simd::finish_streaming before another thread reads.
  TASKRUN_INLINE void store_past_cache(Real* to) const {
    simd::stream(to, Batch(low));
    simd::stream(to + half, Batch(high));
  }

  friend TASKRUN_INLINE Lanes operator+(Lanes a, Lanes b) {
    return {a.low + b.low, a.high + b.high};
  }
  friend TASKRUN_INLINE Lanes operator-(Lanes a, Lanes b) {
    return {a.low - b.low, a.high - b.high};
  }
  friend TASKRUN_INLINE Lanes operator*(Lanes a, Lanes b) {
    return {a.low * b.low, a.high * b.high};
  }
  friend TASKRUN_INLINE Lanes operator/(Lanes a, Lanes b) {
    return {a.low / b.low, a.high / b.high};
  }
  friend TASKRUN_INLINE Lanes operator-(Lanes a) { return {-a.low, -a.high}; }
  friend TASKRUN_INLINE void operator+=(Lanes& a, Lanes b) { a = a + b; }
  friend TASKRUN_INLINE void operator-=(Lanes& a, Lanes b) { a = a - b; }

  friend TASKRUN_INLINE Lanes where(bool holds, Lanes a) { return holds ? a : 0; }

  friend TASKRUN_INLINE Mask operator<(Lanes a, Lanes b) {
    return {Batch(a.low) < Batch(b.low), Batch(a.high) < Batch(b.high)};
  }
  friend TASKRUN_INLINE Mask operator<=(Lanes a, Lanes b) {
    return {Batch(a.low) <= Batch(b.low), Batch(a.high) <= Batch(b.high)};
  }
  friend TASKRUN_INLINE Mask operator==(Lanes a, Lanes b) {
    return {Batch(a.low) == Batch(b.low), Batch(a.high) == Batch(b.high)};
  }
  friend TASKRUN_INLINE Mask operator>(Lanes a, Lanes b) { return b < a; }
  friend TASKRUN_INLINE Mask operator>=(Lanes a, Lanes b) { return b <= a; }

  friend TASKRUN_INLINE Lanes min(Lanes a, Lanes b) {
    return {xsimd::min(Batch(a.low), Batch(b.low)), xsimd::min(Batch(a.high), Batch(b.high))};
  }
  friend TASKRUN_INLINE Lanes max(Lanes a, Lanes b) {
    return {xsimd::max(Batch(a.low), Batch(b.low)), xsimd::max(Batch(a.high), Batch(b.high))};
  }
  friend TASKRUN_INLINE Lanes abs(Lanes a) {
    return {xsimd::abs(Batch(a.low)), xsimd::abs(Batch(a.high))};
  }
  friend TASKRUN_INLINE Lanes sqrt(Lanes a) {
    return {xsimd::sqrt(Batch(a.low)), xsimd::sqrt(Batch(a.high))};
  }
  friend TASKRUN_INLINE Lanes over_sqrt(Lanes a, Lanes b) { return a / sqrt(b); }
  friend TASKRUN_INLINE Lanes exp(Lanes a) {
    return {simd::exp(Batch(a.low)), simd::exp(Batch(a.high))};
  }
  friend TASKRUN_INLINE Lanes log(Lanes a) {
    return {simd::log(Batch(a.low)), simd::log(Batch(a.high))};
  }
};

}  // namespace taskrun
