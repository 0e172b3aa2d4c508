// The points pattern on a GPU.
#pragma once

#include <algorithm>

#include "devices/cuda/launch.cuh"
#include "devices/patterns/points.hpp"

namespace taskrun {

template <class Body>
__global__ void points_kernel(const __grid_constant__ Body body, std::int64_t count) {
  await_predecessor();
  const std::int64_t stride = std::int64_t{gridDim.x} * blockDim.x;
#pragma unroll 4
  for (std::int64_t index = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count;
       index += stride)
    body(index);
}

template <class Body>
void run_points_on_cuda(const Body& body, std::int64_t count, Stream stream) {
  constexpr std::int64_t most_blocks = 1 << 16;
  const int threads = count <= 32 ? 32 : 256;
  launch(points_kernel<Body>, std::min(divide_up(count, threads), most_blocks), threads, stream,
         body, count);
}

}  // namespace taskrun

#define TASKRUN_POINTS_ON_CUDA(Body)                                          \
  template void run_points_on_cuda(const Body<float>&, std::int64_t, Stream); \
  template void run_points_on_cuda(const Body<double>&, std::int64_t, Stream)
