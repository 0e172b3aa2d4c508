#include "devices/cuda/cuda_device.hpp"
#include "graphs/error.hpp"

namespace taskrun {

std::vector<DeviceInfo> detect_gpus(std::string& why_none) {
  why_none = "this taskrun was built without CUDA";
  return {};
}

std::int64_t usable_gpu_bytes(const DeviceInfo&) { return 0; }

std::unique_ptr<Device> open_gpu(const DeviceInfo& gpu) {
  throw InputError("{}: this taskrun was built without CUDA", gpu.name);
}

}  // namespace taskrun
