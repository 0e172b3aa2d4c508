// The columns pattern on a GPU: a thread for each column, with the carry in registers.
#pragma once

#include "devices/cuda/launch.cuh"
#include "devices/cuda/math.cuh"
#include "devices/patterns/columns_kernel.hpp"

namespace taskrun {

template <class Real>
struct CudaMemory {
  using Number = Lane<Real, CudaMath>;
  using Index = int;

  Index ahead;

  __device__ __forceinline__ Number load(const Real* from) const { return *from; }
  __device__ __forceinline__ Number load_integers(const std::int32_t* from) const { return *from; }
  // The next level is kept in L2 until this load, which is its last use, releases it.
  __device__ __forceinline__ Number load_and_fetch_ahead(const Real* from) const {
#if __CUDA_ARCH__ >= 800
    asm volatile("prefetch.global.L2::evict_last [%0];" ::"l"(from + ahead));
#endif
    return __ldcs(from);
  }
  __device__ __forceinline__ void store(Real* to, Number value) const { __stcs(to, value.value); }
};

// As many as can keep a body like CLOUDSC's wholly in registers; spilling costs more than it gains.
template <class Real>
constexpr int most_column_threads = sizeof(Real) == sizeof(double) ? 256 : 640;

template <class Body, class Real>
__global__ void __launch_bounds__(most_column_threads<Real>, 1)
    columns_kernel(const __grid_constant__ ColumnSweep<Body, Real> sweep) {
  const int column = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (column >= sweep.columns) return;
  sweep_column(sweep, CudaMemory<Real>{sweep.block_width}, column / sweep.block_width,
               column % sweep.block_width);
}

// One thread block on a multiprocessor reads memory in the longest runs. The columns are shared
// out in equal waves, so that the last is not half empty.
template <class Body, class Real>
void sweep_on_cuda(const ColumnSweep<Body, Real>& sweep, bool, Stream stream) {
  constexpr int warp = 32;
  const std::int64_t processors = multiprocessors();
  const std::int64_t waves = divide_up(sweep.columns, processors * most_column_threads<Real>);
  const auto threads = static_cast<int>(warp * divide_up(sweep.columns, waves * processors * warp));
  launch<Start::afterwards>(columns_kernel<Body, Real>, divide_up(sweep.columns, threads), threads,
                            stream, sweep);
}

}  // namespace taskrun

#define TASKRUN_COLUMNS_ON_CUDA(Body)                                                          \
  template void taskrun::sweep_on_cuda(const taskrun::ColumnSweep<Body, float>&, bool, void*); \
  template void taskrun::sweep_on_cuda(const taskrun::ColumnSweep<Body, double>&, bool, void*)
