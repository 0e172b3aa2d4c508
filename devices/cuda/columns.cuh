// The columns pattern on a GPU: a thread for each column, with the carry in registers.
#pragma once

#include "devices/cuda/launch.cuh"
#include "devices/patterns/columns_kernel.hpp"
#include "devices/patterns/lane.hpp"

namespace taskrun {

// The hardware's approximations in single precision. In double, division without the cases of
// zero, infinite and subnormal divisors, which a body masks anyway.
struct CudaMath : StandardMath {
  using StandardMath::exp;
  using StandardMath::log;
  using StandardMath::sqrt;

  static __device__ __forceinline__ double divide(double a, double b) {
    double r;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(b));
    const double error = fma(-b, r, 1.0);
    r = fma(r, fma(error, error, error), r);
    return a * r;
  }
  static __device__ __forceinline__ float divide(float a, float b) { return __fdividef(a, b); }
  static __device__ __forceinline__ float exp(float x) { return __expf(x); }
  static __device__ __forceinline__ float log(float x) { return __logf(x); }
};

template <class Real>
struct CudaMemory {
  using Number = Lane<Real, CudaMath>;
  using Index = int;

  Index ahead;

  __device__ __forceinline__ Number load(const Real* from) const { return __ldg(from); }
  __device__ __forceinline__ Number load_integers(const std::int32_t* from) const { return *from; }
  __device__ __forceinline__ void prefetch(const Real* read) const {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(read + ahead));
  }
  __device__ __forceinline__ void store(Real* to, Number value) const { __stcs(to, value.value); }
};

constexpr int column_threads = 128;

template <class Body, class Real>
__global__ void __launch_bounds__(column_threads, sizeof(Real) == sizeof(double) ? 4 : 5)
    columns_kernel(const __grid_constant__ ColumnSweep<Body, Real> sweep) {
  await_predecessor();
  const int column = static_cast<int>(blockIdx.x * column_threads + threadIdx.x);
  if (column >= sweep.columns) return;
  sweep_column(sweep, CudaMemory<Real>{sweep.block_width}, column / sweep.block_width,
               column % sweep.block_width);
}

template <class Body, class Real>
void sweep_on_cuda(const ColumnSweep<Body, Real>& sweep, bool, Stream stream) {
  launch(columns_kernel<Body, Real>, divide_up(sweep.columns, column_threads), column_threads,
         stream, sweep);
}

}  // namespace taskrun

#define TASKRUN_COLUMNS_ON_CUDA(Body)                                          \
  template void sweep_on_cuda(const ColumnSweep<Body, float>&, bool, Stream); \
  template void sweep_on_cuda(const ColumnSweep<Body, double>&, bool, Stream)
