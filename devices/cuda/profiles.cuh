// Profile bodies on a GPU: a thread block for each 32 columns, and a warp for each worker.
#pragma once

#include "devices/cuda/launch.cuh"
#include "devices/cuda/math.cuh"
#include "devices/patterns/columns_kernel.hpp"

namespace taskrun {

template <class Work>
struct CudaCrew {
  using Number = Lane<Work, LeanCudaMath>;
  static constexpr int lanes = 32;

  bool is_live;  // lanes past the last column read that one, and write nothing

  __device__ __forceinline__ bool has_column() const { return is_live; }
  static __device__ __forceinline__ int lane() { return static_cast<int>(threadIdx.x % lanes); }
  // The shuffle tells the compiler that a warp agrees on it.
  static __device__ __forceinline__ int worker() {
    return __shfl_sync(~0U, static_cast<int>(threadIdx.x / lanes), 0);
  }
  static __device__ __forceinline__ int workers() { return static_cast<int>(blockDim.x / lanes); }
  static __device__ __forceinline__ void meet() { __syncthreads(); }
  template <class Stored>
  static __device__ __forceinline__ Number load(const Stored* from) {
    return *from;
  }
  template <class Stored>
  static __device__ __forceinline__ void store(Stored* to, Number value) {
    *to = static_cast<Stored>(value.value);
  }
};

// On a multiprocessor. With 16, each thread has 128 registers.
template <class Body>
constexpr int resident_warps = std::max(16, Body::most_workers);

template <class Body, class Real>
__global__ void __launch_bounds__(32 * Body::most_workers,
                                  resident_warps<Body> / Body::most_workers)
    profiles_kernel(const __grid_constant__ ColumnSweep<Body, Real> sweep) {
  using Crew = CudaCrew<typename Body::template Arithmetic<Real>>;
  if constexpr (sizeof(typename Crew::Number) == sizeof(double)) {
    LeanCudaMath::fill_tables();
    __syncthreads();
  }
  const int first = static_cast<int>(blockIdx.x) * Crew::lanes;
  const int column = min(first + Crew::lane(), sweep.columns - 1);
  Body::template run<typename Crew::Number>(
      sweep.constants,
      Column<Body, Real, Crew>(sweep, {first + Crew::lane() < sweep.columns},
                               column / sweep.block_width, column % sweep.block_width, first));
}

template <class Body, class Real>
void profiles_on_cuda(const ColumnSweep<Body, Real>& sweep, bool, Stream stream) {
  const std::int64_t groups = divide_up(sweep.columns, 32);
  const bool is_full = groups * Body::workers >= 4 * resident_warps<Body> * multiprocessors();
  launch<Start::afterwards>(profiles_kernel<Body, Real>, groups,
                            32 * (is_full ? Body::workers : Body::most_workers), stream, sweep);
}

}  // namespace taskrun

#define TASKRUN_PROFILES_ON_CUDA(Body)                                           \
  template void profiles_on_cuda(const ColumnSweep<Body, float>&, bool, Stream); \
  template void profiles_on_cuda(const ColumnSweep<Body, double>&, bool, Stream)
