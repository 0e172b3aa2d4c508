// The number type of a kernel body that handles one column at a time: a CUDA thread or an HLS
// pipeline slot. devices/cpu/lanes.hpp has the same interface over SIMD registers. C++14.
#pragma once

#include <cmath>

#include "devices/patterns/inline.hpp"

namespace taskrun {

// A device may bring faster forms of these.
struct StandardMath {
  template <class Real>
  static TASKRUN_INLINE Real min(Real a, Real b) {
    return std::fmin(a, b);
  }
  template <class Real>
  static TASKRUN_INLINE Real max(Real a, Real b) {
    return std::fmax(a, b);
  }
  template <class Real>
  static TASKRUN_INLINE Real divide(Real a, Real b) {
    return a / b;
  }
  template <class Real>
  static TASKRUN_INLINE Real exp(Real x) {
    return std::exp(x);
  }
  template <class Real>
  static TASKRUN_INLINE Real log(Real x) {
    return std::log(x);
  }
  template <class Real>
  static TASKRUN_INLINE Real sqrt(Real x) {
    return std::sqrt(x);
  }
  template <class Real>
  static TASKRUN_INLINE Real over_sqrt(Real a, Real b) {
    return a / std::sqrt(b);
  }
};

// Wrapped, so that a literal such as 0.5 never drags single precision up to double.
template <class RealType, class Math = StandardMath>
struct Lane {
  using Real = RealType;

  struct Mask {
    bool set;

    friend TASKRUN_INLINE Mask operator&(Mask a, Mask b) { return {a.set && b.set}; }
    friend TASKRUN_INLINE Mask operator|(Mask a, Mask b) { return {a.set || b.set}; }
    friend TASKRUN_INLINE Mask operator!(Mask a) { return {!a.set}; }
    friend TASKRUN_INLINE bool any(Mask a) { return a.set; }
    friend TASKRUN_INLINE Lane select(Mask m, Lane a, Lane b) { return m.set ? a.value : b.value; }
    friend TASKRUN_INLINE Lane where(Mask m, Lane a) { return m.set ? a.value : Real(0); }
  };

  Real value;

  Lane() = default;
  template <class Number>
  TASKRUN_INLINE Lane(Number number) : value(static_cast<Real>(number)) {}

  friend TASKRUN_INLINE Lane operator+(Lane a, Lane b) { return a.value + b.value; }
  friend TASKRUN_INLINE Lane operator-(Lane a, Lane b) { return a.value - b.value; }
  friend TASKRUN_INLINE Lane operator*(Lane a, Lane b) { return a.value * b.value; }
  friend TASKRUN_INLINE Lane operator/(Lane a, Lane b) { return Math::divide(a.value, b.value); }
  friend TASKRUN_INLINE Lane operator-(Lane a) { return -a.value; }
  friend TASKRUN_INLINE void operator+=(Lane& a, Lane b) { a.value += b.value; }
  friend TASKRUN_INLINE void operator-=(Lane& a, Lane b) { a.value -= b.value; }

  friend TASKRUN_INLINE Mask operator<(Lane a, Lane b) { return {a.value < b.value}; }
  friend TASKRUN_INLINE Mask operator<=(Lane a, Lane b) { return {a.value <= b.value}; }
  friend TASKRUN_INLINE Mask operator>(Lane a, Lane b) { return {a.value > b.value}; }
  friend TASKRUN_INLINE Mask operator>=(Lane a, Lane b) { return {a.value >= b.value}; }
  friend TASKRUN_INLINE Mask operator==(Lane a, Lane b) { return {a.value == b.value}; }

  friend TASKRUN_INLINE Lane min(Lane a, Lane b) { return Math::min(a.value, b.value); }
  friend TASKRUN_INLINE Lane max(Lane a, Lane b) { return Math::max(a.value, b.value); }
  friend TASKRUN_INLINE Lane abs(Lane a) { return std::fabs(a.value); }
  friend TASKRUN_INLINE Lane sqrt(Lane a) { return Math::sqrt(a.value); }
  friend TASKRUN_INLINE Lane over_sqrt(Lane a, Lane b) { return Math::over_sqrt(a.value, b.value); }
  friend TASKRUN_INLINE Lane exp(Lane a) { return Math::exp(a.value); }
  friend TASKRUN_INLINE Lane log(Lane a) { return Math::log(a.value); }
};

}  // namespace taskrun
