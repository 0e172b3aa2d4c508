// SIMD numbers as quads of reals. Only for files compiled once per instruction set.
//
// These are the compiler's own vectors: xsimd has no number of four lanes for every instruction
// set.
#pragma once

#include <cstring>

#include "codelets/spectral/cpu_fft.hpp"
#include "devices/cpu/simd_math.hpp"

namespace taskrun::spectral {

template <class Element, int lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(Element))]] = Element;
};

template <Isa isa, class Real>
struct Quads {
  static constexpr int lanes = lanes_of<Real>(isa);
  static constexpr int in_a_number = lanes / quad;

  using Quad = typename VectorOf<Real, quad>::Type;
  using Number = typename VectorOf<Real, lanes>::Type;

  static TASKRUN_INLINE Quad load(const Real* from) {
    Quad value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }
  static TASKRUN_INLINE void store(Real* to, Quad value) { std::memcpy(to, &value, sizeof value); }

  // Needs an aligned address, and simd::finish_streaming before another thread reads.
  static TASKRUN_INLINE void store_past_cache(Real* to, Quad value) {
#ifdef __AVX2__
    if constexpr (sizeof(Real) == sizeof(double))
      _mm256_stream_pd(to, value);
    else
      _mm_stream_ps(to, value);
#else
    store(to, value);
#endif
  }

  static TASKRUN_INLINE Quad& part(Number& number, int index) {
    return reinterpret_cast<Quad*>(&number)[index];
  }

  static TASKRUN_INLINE Quad swap_neighbours(Quad x) {
    return __builtin_shufflevector(x, x, 1, 0, 3, 2);
  }
  static TASKRUN_INLINE Quad swap_halves(Quad x) {
    return __builtin_shufflevector(x, x, 2, 3, 0, 1);
  }
  static TASKRUN_INLINE Quad low_half(Quad x) {
    return __builtin_shufflevector(x, Quad{}, 0, 1, 6, 7);
  }

  static TASKRUN_INLINE void transpose(Quad& a, Quad& b, Quad& c, Quad& d) {
    const Quad ab_even = __builtin_shufflevector(a, b, 0, 4, 2, 6);
    const Quad ab_odd = __builtin_shufflevector(a, b, 1, 5, 3, 7);
    const Quad cd_even = __builtin_shufflevector(c, d, 0, 4, 2, 6);
    const Quad cd_odd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
    a = __builtin_shufflevector(ab_even, cd_even, 0, 1, 4, 5);
    b = __builtin_shufflevector(ab_odd, cd_odd, 0, 1, 4, 5);
    c = __builtin_shufflevector(ab_even, cd_even, 2, 3, 6, 7);
    d = __builtin_shufflevector(ab_odd, cd_odd, 2, 3, 6, 7);
  }
};

}  // namespace taskrun::spectral
