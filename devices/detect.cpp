#include "devices/detect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "devices/cpu/cpu_device.hpp"
#include "devices/cpu/topology.hpp"
#include "devices/cuda/cuda_device.hpp"
#include "devices/fpga/fpga_device.hpp"
#include "devices/optical/optical_device.hpp"
#include "graphs/error.hpp"

namespace taskrun {
namespace {

std::vector<std::string> lower_case(std::vector<std::string> names) {
  for (std::string& name : names)
    std::transform(name.begin(), name.end(), name.begin(),
                   [](unsigned char letter) { return std::tolower(letter); });
  return names;
}

bool is_gpu(const std::string& name) { return name.starts_with("cuda"); }
bool is_fpga(const std::string& name) { return name.starts_with("fpga"); }
bool is_optical(const std::string& name) { return name.starts_with("optical"); }

}  // namespace

bool DeviceChoice::asks_for_fpga() const {
  const std::vector<std::string> lower = lower_case(names);
  return !card.xclbin.empty() || std::any_of(lower.begin(), lower.end(), is_fpga);
}

Platform detect_all(const DeviceChoice& choice) {
  const std::vector<std::string> names = lower_case(choice.names);
  Platform platform{detect_cpus(choice.threads, choice.cpus), available_host_bytes()};
  platform.split_margin = 0.05;
  platform.split_margin_seconds = 1e-3;
  if (names.empty() || std::any_of(names.begin(), names.end(), is_gpu)) detect_gpus(platform);
  if (choice.asks_for_fpga()) detect_fpgas(choice.card, platform);
  if (std::any_of(names.begin(), names.end(), is_optical)) attach_optical_device(platform);
  return platform;
}

Platform detect_platform(const DeviceChoice& choice) {
  Platform platform = detect_all(choice);
  choose_devices(choice, platform);
  return platform;
}

void choose_devices(const DeviceChoice& choice, Platform& platform) {
  std::vector<std::string> names = lower_case(choice.names);
  // An xclbin holds the kernels of one plan, and export's own default is the same.
  if (!choice.card.xclbin.empty() && names.empty()) names = {"fpga0"};
  if ((!choice.card.xclbin.empty() || choice.card.timeout_seconds > 0) &&
      std::none_of(names.begin(), names.end(), is_fpga))
    throw InputError("--{}: --devices names no FPGA",
                     choice.card.xclbin.empty() ? "fpga-timeout" : "xclbin");
  const std::vector<std::string> present = names_of(platform.devices);
  for (const std::string& name : names) {
    const auto named = [&](const DeviceInfo& device) { return device.matches(name); };
    if (!name.empty() && std::any_of(platform.devices.begin(), platform.devices.end(), named))
      continue;
    if (is_gpu(name) && !platform.why_no_gpu.empty())
      throw InputError("--devices {}: there is no CUDA device: {}", name, platform.why_no_gpu);
    if (kind_of_device(name))
      throw InputError("--devices {}: {} has only {}", name, platform.title(),
                       fmt::join(present, ", "));
    throw InputError("--devices: there is no device '{}'{}", name,
                     name == "gpu" ? "; did you mean 'cuda'?" : suggestion(name, kind_names()));
  }
  for (DeviceInfo& device : platform.devices) {
    device.takes_tasks &= names.empty() || std::any_of(names.begin(), names.end(), [&](auto& name) {
                            return device.matches(name);
                          });
    if (choice.gpu_bytes > 0 && device.kind == DeviceKind::cuda)
      device.memory_bytes = std::min(device.memory_bytes, choice.gpu_bytes);
  }
}

void measure_free_memory(DeviceInfo& device) {
  if (device.kind == DeviceKind::cuda)
    device.memory_bytes = std::min(device.memory_bytes, usable_gpu_bytes(device));
}

std::unique_ptr<Device> open_device(const DeviceInfo& device, const DeviceInfo& cpu) {
  if (device.kind == DeviceKind::cuda) return open_gpu(device);
  if (device.kind == DeviceKind::fpga) return std::make_unique<FpgaDevice>(device);
  if (device.kind == DeviceKind::optical) return std::make_unique<OpticalDevice>(device, cpu);
  return std::make_unique<CpuDevice>(device);
}

}  // namespace taskrun
