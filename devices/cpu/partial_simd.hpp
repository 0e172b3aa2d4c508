// Loads and stores of some lanes of a register, which touch no memory of the others. Only for files
// compiled once per instruction set.
#pragma once

#include <cstring>

#include "devices/cpu/lanes.hpp"

namespace taskrun::simd {

// One register as a Lanes. The compiler drops the second half.
template <class Real, class Arch>
TASKRUN_INLINE Lanes<Real, Arch> doubled(xsimd::batch<Real, Arch> one) {
  return {one, one};
}

template <class Real, class Arch = xsimd::default_arch>
TASKRUN_INLINE Lanes<Real, Arch> counting_from(int first) {
  using Batch = xsimd::batch<Real, Arch>;
  static constexpr Real counting[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return doubled(Batch::load_unaligned(counting) + Batch(static_cast<Real>(first)));
}

// The other lanes are 0.
template <class Real, class Arch = xsimd::default_arch>
TASKRUN_INLINE Lanes<Real, Arch> load_where(typename Lanes<Real, Arch>::Mask mask,
                                            const Real* from) {
  using Batch = xsimd::batch<Real, Arch>;
#if defined(__AVX512F__)
  if constexpr (sizeof(Real) == 8)
    return doubled(Batch(_mm512_maskz_loadu_pd(mask.low, from)));
  else
    return doubled(Batch(_mm512_maskz_loadu_ps(mask.low, from)));
#elif defined(__AVX2__)
  const auto bits = std::bit_cast<__m256i>(mask.low);
  if constexpr (sizeof(Real) == 8)
    return doubled(Batch(_mm256_maskload_pd(from, bits)));
  else
    return doubled(Batch(_mm256_maskload_ps(from, bits)));
#else
  Real values[Batch::size];
  Batch(where(mask, Lanes<Real, Arch>(1)).low).store_unaligned(values);
  for (size_t lane = 0; lane < Batch::size; ++lane)
    if (values[lane] != 0) values[lane] = from[lane];
  return doubled(Batch::load_unaligned(values));
#endif
}

template <class Real, class Arch>
TASKRUN_INLINE void store_first(int count, Real* to, Lanes<Real, Arch> value) {
  using Batch = xsimd::batch<Real, Arch>;
  constexpr int lanes = Batch::size;
  if (count >= lanes) return Batch(value.low).store_unaligned(to);
#if defined(__AVX512F__)
  const unsigned mask = (1U << (count * sizeof(Real) / 4)) - 1;
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>(mask), std::bit_cast<__m512>(value.low));
#else
  // A masked store takes AMD's processors 18 operations.
  Real values[lanes];
  Batch(value.low).store_unaligned(values);
  int done = 0;
  TASKRUN_UNROLL
  for (int part = lanes / 2; part > 0; part /= 2) {
    if ((count & part) == 0) continue;
    std::memcpy(to + done, values + done, part * sizeof(Real));
    done += part;
  }
#endif
}

}  // namespace taskrun::simd

namespace taskrun {

// At 0, either.
template <class Real, class Arch>
TASKRUN_INLINE Lanes<Real, Arch> by_sign(Lanes<Real, Arch> sign, Lanes<Real, Arch> if_positive,
                                         Lanes<Real, Arch> if_negative) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  return select(typename Lanes<Real, Arch>::Mask{sign.low, sign.high}, if_negative, if_positive);
#else
  return select(sign > 0, if_positive, if_negative);
#endif
}

}  // namespace taskrun
