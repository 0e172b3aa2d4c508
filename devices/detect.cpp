#include "devices/detect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "devices/cpu/cpu_device.hpp"
#include "devices/cpu/topology.hpp"
#include "devices/cuda/cuda_device.hpp"
#include "graphs/error.hpp"

namespace taskrun {

Platform detect_platform(const DeviceChoice& choice) {
  std::vector<std::string> names = choice.names;
  for (std::string& name : names)
    std::transform(name.begin(), name.end(), name.begin(),
                   [](unsigned char letter) { return std::tolower(letter); });

  Platform platform{detect_cpus(choice.threads), available_host_bytes()};
  const auto is_gpu = [](const std::string& name) { return name.starts_with("cuda"); };
  if (names.empty() || std::any_of(names.begin(), names.end(), is_gpu)) {
    for (DeviceInfo& gpu : detect_gpus(platform.why_no_gpu)) {
      if (choice.gpu_bytes > 0) gpu.memory_bytes = std::min(gpu.memory_bytes, choice.gpu_bytes);
      platform.devices.push_back(std::move(gpu));
    }
  }

  const std::vector<std::string> present = names_of(platform.devices);
  for (const std::string& name : names) {
    const auto named = [&](const DeviceInfo& device) { return device.matches(name); };
    if (!name.empty() && std::any_of(platform.devices.begin(), platform.devices.end(), named))
      continue;
    if (is_gpu(name) && !platform.why_no_gpu.empty())
      throw InputError("--devices {}: there is no CUDA device: {}", name, platform.why_no_gpu);
    if (is_gpu(name) || name.starts_with("cpu"))
      throw InputError("--devices {}: this machine has only {}", name, fmt::join(present, ", "));
    throw InputError("--devices: there is no device '{}'{}", name,
                     name == "gpu" ? "; did you mean 'cuda'?" : suggestion(name, {"cpu", "cuda"}));
  }
  for (DeviceInfo& device : platform.devices)
    device.takes_tasks = names.empty() || std::any_of(names.begin(), names.end(), [&](auto& name) {
                           return device.matches(name);
                         });
  return platform;
}

void measure_free_memory(DeviceInfo& device) {
  if (device.kind == DeviceKind::cuda)
    device.memory_bytes = std::min(device.memory_bytes, usable_gpu_bytes(device));
}

std::unique_ptr<Device> open_device(const DeviceInfo& device) {
  if (device.kind == DeviceKind::cuda) return open_gpu(device);
  return std::make_unique<CpuDevice>(device);
}

}  // namespace taskrun
