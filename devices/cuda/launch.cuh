// Launches that follow each other closely. From Hopper on, a kernel may start while the one before
// it drains; it must then call `await_predecessor` before it touches memory.
#pragma once

#include <cuda_runtime.h>

#include "devices/cuda/check.hpp"
#include "devices/kernel.hpp"

namespace taskrun {

__device__ __forceinline__ void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
}

// Of the current GPU.
inline int multiprocessors() {
  int device = 0;
  int count = 0;
  check_cuda(cudaGetDevice(&device), "to name the current GPU");
  check_cuda(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device),
             "to describe a GPU");
  return count;
}

// Blocks that start early crowd onto the few multiprocessors with room, which costs a long kernel
// more than the start saves.
enum class Start { early, afterwards };

template <Start start = Start::early, class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), std::int64_t blocks, int threads, Stream stream,
            const Arguments&... arguments) {
  // Only code compiled for Hopper has the wait.
  cudaFuncAttributes compiled{};
  check_cuda(cudaFuncGetAttributes(&compiled, kernel), "to load a kernel");
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;

  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<unsigned>(blocks);
  config.blockDim = threads;
  config.stream = static_cast<cudaStream_t>(stream);
  config.attrs = &early;
  config.numAttrs =
      start == Start::early && compiled.ptxVersion >= 90 && CUDART_VERSION >= 12030 ? 1 : 0;
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "to launch a kernel");
}

}  // namespace taskrun
