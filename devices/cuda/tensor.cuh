// Products of small matrices in double on a warp's tensor cores, and copies that run beside them.
#pragma once

#include <cuda_pipeline.h>

namespace taskrun {

// c[16 x 8] += a[16 x 4] b[4 x 8]. With g = lane / 4 and q = lane % 4, a thread holds a(g, q),
// a(g + 8, q), b(q, g), and c(g, 2 q), c(g, 2 q + 1), c(g + 8, 2 q), c(g + 8, 2 q + 1).
__device__ __forceinline__ void multiply_add(double (&c)[4], double a_top, double a_bottom,
                                             double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a_top), "d"(a_bottom), "d"(b));
#elif __CUDA_ARCH__ >= 800
  for (int half = 0; half < 2; ++half)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(c[2 * half]), "+d"(c[2 * half + 1])
        : "d"(half == 0 ? a_top : a_bottom), "d"(b));
#else
  const int lane = threadIdx.x % 32;
  for (int k = 0; k < 4; ++k)
    for (int i = 0; i < 4; ++i)
      c[i] += __shfl_sync(~0U, i < 2 ? a_top : a_bottom, lane / 4 * 4 + k) *
              __shfl_sync(~0U, b, (lane % 4 * 2 + i % 2) * 4 + k);
#endif
}

__device__ __forceinline__ void prefetch_to_l2(const void* from) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
}

// From global to shared memory, or zeros. It is done after __pipeline_wait_prior.
template <class Value>
__device__ __forceinline__ void copy_or_clear(Value* to, const Value* from, bool exists) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  const unsigned bytes = exists ? sizeof(Value) : 0;
  if constexpr (sizeof(Value) == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from),
                 "r"(bytes)
                 : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(address), "l"(from),
                 "r"(bytes)
                 : "memory");
#else
  *to = exists ? *from : Value{};
#endif
}

}  // namespace taskrun
