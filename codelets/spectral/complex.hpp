// Complex numbers of any number type.
#pragma once

#include "devices/patterns/inline.hpp"

namespace taskrun {
namespace spectral {

template <class V>
struct alignas(2 * sizeof(V) > 64 ? 64 : 2 * sizeof(V)) Complex {
  V re, im;
};

template <class V>
TASKRUN_INLINE Complex<V> operator+(const Complex<V>& a, const Complex<V>& b) {
  return {a.re + b.re, a.im + b.im};
}
template <class V>
TASKRUN_INLINE Complex<V> operator-(const Complex<V>& a, const Complex<V>& b) {
  return {a.re - b.re, a.im - b.im};
}
template <class V, class W>
TASKRUN_INLINE Complex<V> operator*(const Complex<V>& a, const Complex<W>& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

}  // namespace spectral
}  // namespace taskrun
