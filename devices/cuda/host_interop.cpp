#include "devices/cuda/host_interop.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <utility>

#include "devices/cuda/check.hpp"

namespace taskrun {
namespace {

// The runtime's own calls would start the driver, or open a GPU that the host has not chosen.
struct Driver {
  decltype(&cuCtxGetCurrent) get_context;
  decltype(&cuCtxSetCurrent) set_context;
  decltype(&cuCtxGetDevice) get_device;
  decltype(&cuPointerGetAttributes) describe_pointer;
};

std::uint64_t libraries_loaded() {
  std::uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t, void* result) {
        *static_cast<std::uint64_t*>(result) = file->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

// Null until somebody has loaded it. Looking searches folders, so it waits for a new library.
const Driver* loaded_driver() {
  static std::atomic<void*> library = nullptr;
  thread_local std::uint64_t looked_at = 0;
  if (library == nullptr && std::exchange(looked_at, libraries_loaded()) != libraries_loaded())
    if (void* const found = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) library = found;
  if (library == nullptr) return nullptr;
  static const Driver driver{
      reinterpret_cast<decltype(&cuCtxGetCurrent)>(dlsym(library, "cuCtxGetCurrent")),
      reinterpret_cast<decltype(&cuCtxSetCurrent)>(dlsym(library, "cuCtxSetCurrent")),
      reinterpret_cast<decltype(&cuCtxGetDevice)>(dlsym(library, "cuCtxGetDevice")),
      reinterpret_cast<decltype(&cuPointerGetAttributes)>(
          dlsym(library, "cuPointerGetAttributes"))};
  return &driver;
}

}  // namespace

std::optional<int> gpu_holding(const void* address) {
  const Driver* const driver = loaded_driver();
  unsigned type = 0;
  int ordinal = 0;
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  void* answers[] = {&type, &ordinal};
  if (driver == nullptr ||
      driver->describe_pointer(2, wanted, answers, reinterpret_cast<CUdeviceptr>(address)) !=
          CUDA_SUCCESS ||
      type != CU_MEMORYTYPE_DEVICE)
    return std::nullopt;
  return ordinal;
}

std::optional<int> current_gpu() {
  const Driver* const driver = loaded_driver();
  CUdevice ordinal = 0;
  if (driver == nullptr || driver->get_device(&ordinal) != CUDA_SUCCESS) return std::nullopt;
  return ordinal;
}

void copy_through_gpu(void* to, const void* from, size_t bytes, int ordinal, Stream stream) {
  check_cuda(cudaSetDevice(ordinal), "to open the GPU");
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream)),
             "to start a copy");
  wait_for_stream(ordinal, stream);
}

void wait_for_stream(int ordinal, Stream stream) {
  check_cuda(cudaSetDevice(ordinal), "to open the GPU");
  check_cuda(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "in the host's stream");
}

Stream default_stream() { return cudaStreamLegacy; }

GpuContextKeeper::GpuContextKeeper() {
  CUcontext context = nullptr;
  if (const Driver* const driver = loaded_driver()) driver->get_context(&context);
  context_ = context;
}

GpuContextKeeper::~GpuContextKeeper() {
  const Driver* const driver = loaded_driver();
  CUcontext now = nullptr;
  if (driver != nullptr && driver->get_context(&now) == CUDA_SUCCESS && now != context_)
    driver->set_context(static_cast<CUcontext>(context_));
}

}  // namespace taskrun
