#pragma once

// Marks every function of a kernel body. Forced inlining keeps a body in registers, and makes
// recursion, which HLS forbids, a compile error.
#ifdef __CUDACC__
#define TASKRUN_INLINE __device__ __forceinline__
#define TASKRUN_UNROLL _Pragma("unroll")
#else
#define TASKRUN_INLINE inline __attribute__((always_inline))
#define TASKRUN_UNROLL _Pragma("GCC unroll 32")
#endif
