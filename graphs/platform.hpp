// What the planner knows of a machine.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace taskrun {

enum class DeviceKind { cpu, cuda };

constexpr std::string_view name_of(DeviceKind kind) {
  return kind == DeviceKind::cpu ? "cpu" : "cuda";
}

struct DeviceInfo {
  std::string name;  // such as cuda0
  DeviceKind kind = DeviceKind::cpu;
  std::string model{};
  std::string uuid{};  // of a GPU, as NVML writes it
  bool emulated = false;
  bool takes_tasks = true;  // the first CPU serves files and set-up even when it takes none

  int ordinal = 0;  // NUMA node, or CUDA's number
  int threads = 1;
  std::vector<int> cpus{};  // where its threads may run, by the numbers of the operating system
  bool own_memory = false;  // else it works in host memory
  std::int64_t memory_bytes = 0;  // that a plan may use, if it has its own

  // Nominal figures, for first estimates.
  double flops = 0;              // per second, in double precision
  double bandwidth = 0;          // of its memory, bytes per second
  double link_rate = 0;          // to or from the host, bytes per second
  std::int64_t cache_bytes = 0;  // the last level
  double launch_seconds = 0;
  double saturation = 1;  // independent items that it needs to reach its rates
  double busy_watts = 0;
  double idle_watts = 0;

  // Whether a task's `device` field, a kind or a name, allows this device.
  [[nodiscard]] bool matches(std::string_view pin) const {
    return pin.empty() || pin == name || pin == name_of(kind);
  }
};

struct Platform {
  std::vector<DeviceInfo> devices;  // the first is a CPU in host memory
  std::int64_t host_bytes = 0;      // that a plan may use
  std::string why_no_gpu{};         // if one was looked for in vain
};

}  // namespace taskrun
