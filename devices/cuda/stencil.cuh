// The stencil pattern on a GPU: a thread for each point of the y-z plane marches through some x,
// with its neighbours in registers.
#pragma once

#include "devices/cuda/launch.cuh"
#include "devices/cuda/tensor.cuh"
#include "devices/patterns/lane.hpp"
#include "devices/patterns/stencil_runners.hpp"

namespace taskrun {

constexpr int stencil_threads = 256;

struct StencilMemory {
  template <class Real>
  __device__ __forceinline__ void store(Real* to, Real value) const {
    __stcs(to, value);
  }
  __device__ __forceinline__ void fetch_ahead(const void* from) const { prefetch_to_l2(from); }
};

template <class Body, class Real>
__global__ void __launch_bounds__(stencil_threads, 2)
    stencil_kernel(const __grid_constant__ StencilSweep<Body, Real> sweep, int first, int end,
                   int planes, int blocks_in_a_plane) {
  const int point = blockIdx.x % blocks_in_a_plane * stencil_threads + threadIdx.x;
  const int own_first = first + blockIdx.x / blocks_in_a_plane * planes;
  if (point >= sweep.box.plane()) return;
  march<Lane<Real>>(sweep, point / sweep.box.nz, point % sweep.box.nz, own_first,
                    min(own_first + planes, end), StencilMemory());
}

// Each march loads two planes that it does not compute, so they are as long as still fills the GPU.
template <class Body, class Real>
void stencil_on_cuda(const StencilSweep<Body, Real>& sweep, StencilPiece piece, Stream stream) {
  constexpr std::int64_t blocks_for_a_multiprocessor = 24;
  constexpr std::int64_t fewest_planes = 8;
  const std::int64_t blocks_in_a_plane =
      divide_up(std::int64_t{sweep.box.ny} * sweep.box.nz, stencil_threads);
  const std::int64_t marches =
      divide_up(blocks_for_a_multiprocessor * multiprocessors(), blocks_in_a_plane);
  const std::int64_t planes = std::max(fewest_planes, divide_up(piece.x.size(), marches));
  launch<Start::afterwards>(
      stencil_kernel<Body, Real>, blocks_in_a_plane * divide_up(piece.x.size(), planes),
      stencil_threads, stream, sweep, static_cast<int>(piece.x.first),
      static_cast<int>(piece.x.end), static_cast<int>(planes), static_cast<int>(blocks_in_a_plane));
}

}  // namespace taskrun

#define TASKRUN_STENCIL_ON_CUDA(Body)                                                    \
  template void stencil_on_cuda(const StencilSweep<Body, float>&, StencilPiece, Stream); \
  template void stencil_on_cuda(const StencilSweep<Body, double>&, StencilPiece, Stream)
