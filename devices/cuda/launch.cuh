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
inline int gpu_attribute(cudaDeviceAttr which) {
  int device = 0;
  int value = 0;
  check_cuda(cudaGetDevice(&device), "to name the current GPU");
  check_cuda(cudaDeviceGetAttribute(&value, which, device), "to describe a GPU");
  return value;
}

inline int multiprocessors() { return gpu_attribute(cudaDevAttrMultiProcessorCount); }

struct BlockShape {
  BlockShape(int threads, int shared_bytes = 0) : threads(threads), shared_bytes(shared_bytes) {}

  int threads;
  int shared_bytes;
};

// Blocks that start early crowd onto the few multiprocessors with room, which costs a long kernel
// more than the start saves.
enum class Start { early, afterwards };

template <Start start = Start::early, class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), std::int64_t blocks, BlockShape shape, Stream stream,
            const Arguments&... arguments) {
  // Only code compiled for Hopper has the wait.
  cudaFuncAttributes compiled{};
  check_cuda(cudaFuncGetAttributes(&compiled, kernel), "to load a kernel");
  if (shape.shared_bytes > compiled.maxDynamicSharedSizeBytes)
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
               "to give a kernel shared memory");
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;

  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<unsigned>(blocks);
  config.blockDim = shape.threads;
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = static_cast<cudaStream_t>(stream);
  config.attrs = &early;
  config.numAttrs =
      start == Start::early && compiled.ptxVersion >= 90 && CUDART_VERSION >= 12030 ? 1 : 0;
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "to launch a kernel");
}

}  // namespace taskrun
