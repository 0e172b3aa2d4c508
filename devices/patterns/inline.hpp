#pragma once

// TASKRUN_INLINE marks every function of a kernel body. Forced inlining keeps a body in registers,
// and makes recursion, which HLS forbids, a compile error. TASKRUN_HLS is a pragma for Vitis.
#if defined(__CUDACC__)
#define TASKRUN_INLINE __device__ __forceinline__
#define TASKRUN_UNROLL _Pragma("unroll")
#define TASKRUN_UNROLL_THRICE _Pragma("unroll 3")
#elif defined(__SYNTHESIS__)
#define TASKRUN_INLINE inline __attribute__((always_inline))
#define TASKRUN_UNROLL  // a pipeline unrolls the loops inside it
#define TASKRUN_UNROLL_THRICE
#else
#define TASKRUN_INLINE inline __attribute__((always_inline))
#define TASKRUN_UNROLL _Pragma("GCC unroll 32")
#define TASKRUN_UNROLL_THRICE
#endif

// After the parameters of a lambda in a body.
#define TASKRUN_INLINE_LAMBDA __attribute__((always_inline))

#ifdef __SYNTHESIS__
#define TASKRUN_PRAGMA(text) _Pragma(#text)
#define TASKRUN_HLS(...) TASKRUN_PRAGMA(HLS __VA_ARGS__)
#else
#define TASKRUN_HLS(...)
#endif
