// What kernels need beyond xsimd: streaming stores, and an exp and a log that leave out the special
// cases. Both are good to about two units in the last place.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>
#include <xsimd/xsimd.hpp>

#include "devices/patterns/inline.hpp"

namespace taskrun::simd {

// The polynomials interpolate at Chebyshev nodes.
template <class Real>
struct Format;

template <>
struct Format<double> {
  using Bits = std::uint64_t;
  static constexpr double largest_exponent = 700;
  static constexpr double ln2_high = 0x1.62e42feep-1;
  static constexpr double ln2_low = 0x1.a39ef35793c76p-33;
  static constexpr std::array exp_terms{
      0.5000000000000001,    0.16666666666666669,    0.041666666666624164,  0.008333333333330065,
      0.0013888888917196719, 0.00019841269863040586, 2.480152132236867e-05, 2.7557268480259778e-06,
      2.762007587999303e-07, 2.5100375853479364e-08};
  static constexpr std::array log_terms{
      0.666666666666667,   0.39999999999899505, 0.2857142862597552, 0.22222211134790715,
      0.18182889125533946, 0.15331721592474765, 0.14616449776653925};
};

template <>
struct Format<float> {
  using Bits = std::uint32_t;
  static constexpr float largest_exponent = 87;
  static constexpr float ln2_high = 0x1.62e4p-1F;
  static constexpr float ln2_low = 0x1.7f7d1cp-20F;
  static constexpr std::array exp_terms{0.5F, 0.16666577F, 0.041666555F, 0.0083631731F,
                                        0.0013926176F};
  static constexpr std::array log_terms{0.66666685F, 0.39988781F, 0.29579949F};
};

// Even and odd terms apart, which halves the chain of dependent steps.
template <class Batch, class Terms>
TASKRUN_INLINE Batch polynomial(Batch x, Batch x_squared, const Terms& terms) {
  constexpr int last = std::tuple_size_v<Terms> - 1;
  Batch half[2];
  TASKRUN_UNROLL
  for (int i = last; i >= 0; --i)
    half[i % 2] = i >= last - 1 ? Batch(terms[i]) : half[i % 2] * x_squared + Batch(terms[i]);
  return half[1] * x + half[0];
}

// Saturates where the result would overflow or vanish.
template <class Real, class Arch>
TASKRUN_INLINE xsimd::batch<Real, Arch> exp(xsimd::batch<Real, Arch> x) {
  using Batch = xsimd::batch<Real, Arch>;
  using F = Format<Real>;
  using Bits = xsimd::batch<typename F::Bits, Arch>;
  constexpr int mantissa = std::numeric_limits<Real>::digits - 1;
  constexpr int bias = std::numeric_limits<Real>::max_exponent - 1;
  // Adding this rounds to a whole number, and leaves it, biased, in the lowest bits.
  const Batch rounder(static_cast<Real>(3 * (typename F::Bits{1} << (mantissa - 1)) + bias));

  x = xsimd::min(xsimd::max(x, Batch(-F::largest_exponent)), Batch(F::largest_exponent));
  const Batch shifted = x * Batch(std::numbers::log2e_v<Real>) + rounder;
  const Batch twos = shifted - rounder;
  const Batch r = (x - twos * Batch(F::ln2_high)) - twos * Batch(F::ln2_low);
  const Batch r2 = r * r;
  const auto scale = std::bit_cast<Batch>(std::bit_cast<Bits>(shifted) << mantissa);
  return (polynomial(r, r2, F::exp_terms) * r2 + r) * scale + scale;
}

// For positive, normal x. Anything else gives some finite number.
template <class Real, class Arch>
TASKRUN_INLINE xsimd::batch<Real, Arch> log(xsimd::batch<Real, Arch> x) {
  using Batch = xsimd::batch<Real, Arch>;
  using F = Format<Real>;
  using Word = typename F::Bits;
  using Bits = xsimd::batch<Word, Arch>;
  constexpr int mantissa = std::numeric_limits<Real>::digits - 1;
  constexpr int bias = std::numeric_limits<Real>::max_exponent - 1;
  constexpr auto one = std::bit_cast<Word>(Real{1});
  constexpr auto root_half = std::bit_cast<Word>(std::numbers::sqrt2_v<Real> / 2);
  constexpr auto whole = static_cast<Real>(Word{1} << mantissa);

  // x = m 2^twos, with m between the roots of 1/2 and 2.
  const Bits bits = std::bit_cast<Bits>(x) + Bits(one - root_half);
  const auto m = std::bit_cast<Batch>((bits & Bits((Word{1} << mantissa) - 1)) + Bits(root_half));
  const Batch twos = std::bit_cast<Batch>((bits >> mantissa) | Bits(std::bit_cast<Word>(whole))) -
                     Batch(whole + bias);
  const Batch s = (m - Batch(1)) / (m + Batch(1));
  const Batch z = s * s;
  return twos * Batch(std::numbers::ln2_v<Real>) +
         s * (polynomial(z, z * z, F::log_terms) * z + Batch(2));
}

template <class Real, class Arch>
TASKRUN_INLINE void stream(Real* to, xsimd::batch<Real, Arch> value) {
#if defined(__AVX512F__)
  _mm512_stream_ps(reinterpret_cast<float*>(to), std::bit_cast<__m512>(value));
#elif defined(__AVX2__)
  _mm256_stream_ps(reinterpret_cast<float*>(to), std::bit_cast<__m256>(value));
#else
  value.store_aligned(to);
#endif
}

TASKRUN_INLINE void finish_streaming() {
#ifdef __AVX2__
  _mm_sfence();
#endif
}

}  // namespace taskrun::simd
