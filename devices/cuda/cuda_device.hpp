// NVIDIA GPUs. In a build without CUDA there are none.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "devices/device.hpp"

namespace taskrun {

// If it finds none, `why_none` says why.
std::vector<DeviceInfo> detect_gpus(std::string& why_none);

// What is free now, less a reserve for kernels and graphs. This opens a context on the GPU.
std::int64_t usable_gpu_bytes(const DeviceInfo& gpu);

std::unique_ptr<Device> open_gpu(const DeviceInfo& gpu);

}  // namespace taskrun
