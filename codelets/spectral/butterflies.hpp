// Fourier transforms of up to ten numbers in registers, with the sign of the inverse transform.
// Swapping the real and imaginary parts before and after gives the other sign.
#pragma once

#include "codelets/spectral/fft_plan.hpp"
#include "devices/patterns/inline.hpp"

namespace taskrun::spectral {

// a + i b, and a - i b.
template <class V>
TASKRUN_INLINE void turn(const Complex<V> a, const Complex<V> b, Complex<V>& left,
                         Complex<V>& right) {
  left = {a.re - b.im, a.im + b.re};
  right = {a.re + b.im, a.im - b.re};
}

// exp(2 pi i part / radix), for an odd radix.
template <class Real>
TASKRUN_INLINE Complex<Real> small_root(int radix, int part) {
  constexpr double table[4][4][2] = {
      {{-0.5, 0.8660254037844386}},
      {{0.30901699437494745, 0.9510565162951535}, {-0.8090169943749475, 0.5877852522924731}},
      {{0.6234898018587335, 0.7818314824680298},
       {-0.2225209339563144, 0.9749279121818236},
       {-0.9009688679024191, 0.4338837391175581}},
      {{0.766044443118978, 0.6427876096865394},
       {0.17364817766693036, 0.984807753012208},
       {-0.5, 0.8660254037844386},
       {-0.9396926207859084, 0.3420201433256687}}};
  if (part == 0) return {1, 0};
  const bool is_mirrored = 2 * part > radix;
  const double* const root = table[radix / 2 - 1][(is_mirrored ? radix - part : part) - 1];
  return {static_cast<Real>(root[0]), static_cast<Real>(is_mirrored ? -root[1] : root[1])};
}

template <class Real, int radix, class V>
TASKRUN_INLINE void odd_butterfly(Complex<V> (&x)[radix]) {
  constexpr int half = radix / 2;
  const Complex<V> first = x[0];
  Complex<V> sums[half], differences[half];
  TASKRUN_UNROLL
  for (int j = 1; j <= half; ++j) {
    sums[j - 1] = x[j] + x[radix - j];
    differences[j - 1] = x[j] - x[radix - j];
    x[0] = x[0] + sums[j - 1];
  }
  TASKRUN_UNROLL
  for (int k = 1; k <= half; ++k) {
    Complex<V> even = first;
    Complex<V> odd{};
    TASKRUN_UNROLL
    for (int j = 1; j <= half; ++j) {
      const Complex<Real> root = small_root<Real>(radix, j * k % radix);
      even = even + Complex<V>{sums[j - 1].re * root.re, sums[j - 1].im * root.re};
      const Complex<V> term{differences[j - 1].re * root.im, differences[j - 1].im * root.im};
      odd = j == 1 ? term : odd + term;
    }
    turn(even, odd, x[k], x[radix - k]);
  }
}

template <class Real, int radix, class V>
TASKRUN_INLINE void butterfly(Complex<V> (&x)[radix]) {
  constexpr int half = radix / 2;
  if constexpr (radix % 2 == 1) {
    if constexpr (radix > 1) odd_butterfly<Real>(x);
  } else if constexpr (half % 2 == 1) {  // coprime factors need no twiddles
    Complex<V> sums[half], differences[half];
    TASKRUN_UNROLL
    for (int j = 0; j < half; ++j) {
      sums[j] = x[2 * j] + x[(2 * j + half) % radix];
      differences[j] = x[2 * j] - x[(2 * j + half) % radix];
    }
    butterfly<Real>(sums);
    butterfly<Real>(differences);
    TASKRUN_UNROLL
    for (int k = 0; k < radix; ++k) x[k] = k % 2 == 0 ? sums[k % half] : differences[k % half];
  } else {
    Complex<V> even[half], odd[half];
    TASKRUN_UNROLL
    for (int j = 0; j < half; ++j) {
      even[j] = x[2 * j];
      odd[j] = x[2 * j + 1];
    }
    butterfly<Real>(even);
    butterfly<Real>(odd);
    constexpr auto diagonal = static_cast<Real>(0.7071067811865476);
    TASKRUN_UNROLL
    for (int k = 0; k < half; ++k) {
      const int eighths = 8 * k / radix;
      if (eighths % 2 == 1)
        odd[k] = {(odd[k].re - odd[k].im) * diagonal, (odd[k].re + odd[k].im) * diagonal};
      if (eighths >= 2) {
        turn(even[k], odd[k], x[k], x[k + half]);
      } else {
        x[k] = even[k] + odd[k];
        x[k + half] = even[k] - odd[k];
      }
    }
  }
}

template <int value>
struct Radix {
  static constexpr int size = value;
};

// Calls use(Radix<radix>()).
template <int largest = largest_butterfly, class Use>
TASKRUN_INLINE void with_radix(int radix, const Use& use) {
  if constexpr (largest > 1)
    if (radix < largest) return with_radix<largest - 1>(radix, use);
  use(Radix<largest>());
}

}  // namespace taskrun::spectral
