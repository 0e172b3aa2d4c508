// Records kernels as CUDA graphs: about a microsecond for each, against ten times that for a StarPU
// task.
#pragma once

#include "devices/cuda/check.hpp"
#include "devices/device.hpp"

// CUDA 13 has one more argument, for the data of edges.
#if CUDART_VERSION >= 13000
#define NO_EDGE_DATA nullptr,
#else
#define NO_EDGE_DATA
#endif

namespace taskrun {

template <class Handle, cudaError_t (*destroy)(Handle)>
struct Destroy {
  void operator()(Handle handle) const { destroy(handle); }
};
template <class Handle, cudaError_t (*destroy)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle, destroy>>;

std::unique_ptr<Replay> capture_replay(std::span<const BoundTask> tasks, cudaStream_t stream);

// A graph with a conditional node, which older CUDA lacks.
constexpr bool captures_loops = CUDART_VERSION >= 12040;
std::unique_ptr<Iterator> capture_loop(std::span<const BoundTask> tasks, const EndTest& test,
                                       Device& device);

}  // namespace taskrun
