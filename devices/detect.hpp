// Finds this machine's devices, and opens them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "devices/device.hpp"

namespace taskrun {

struct DeviceChoice {
  std::vector<std::string> names{};  // kinds or single devices; none: all that are present
  int threads = 0;                   // 0: one for each CPU that the process may use
  std::int64_t gpu_bytes = 0;        // 0: what is free
  std::string cpus{};                // such as "0-3,8"; empty: the calling thread's
  CardAccess card{};

  // An FPGA takes part only then.
  [[nodiscard]] bool asks_for_fpga() const;
};

// Throws InputError for a name that is unknown or absent. It opens no GPU, so a GPU's memory is
// its whole size until `measure_free_memory`.
Platform detect_platform(const DeviceChoice& choice);

// The same, without the names and the memory limit.
Platform detect_all(const DeviceChoice& choice);

// Applies the names and the memory limit to any platform.
void choose_devices(const DeviceChoice& choice, Platform& platform);

void measure_free_memory(DeviceInfo& device);

// An emulator works on the threads of `cpu`.
std::unique_ptr<Device> open_device(const DeviceInfo& device, const DeviceInfo& cpu = {});

}  // namespace taskrun
