#include "devices/cuda/cuda_device.hpp"
#include "devices/cuda/host_interop.hpp"
#include "graphs/error.hpp"

namespace taskrun {

void detect_gpus(Platform& platform) {
  platform.why_no_gpu = "this taskrun was built without CUDA";
}

std::int64_t usable_gpu_bytes(const DeviceInfo&) { return 0; }

std::unique_ptr<Device> open_gpu(const DeviceInfo& gpu) {
  throw InputError("{}: this taskrun was built without CUDA", gpu.name);
}

std::optional<int> gpu_holding(const void*) { return std::nullopt; }

std::optional<int> current_gpu() { return std::nullopt; }

void copy_through_gpu(void*, const void*, size_t, int ordinal, Stream) {
  wait_for_stream(ordinal, nullptr);
}

void wait_for_stream(int, Stream) { throw InputError("this taskrun was built without CUDA"); }

Stream default_stream() { return nullptr; }

GpuContextKeeper::GpuContextKeeper() = default;
GpuContextKeeper::~GpuContextKeeper() = default;

}  // namespace taskrun
