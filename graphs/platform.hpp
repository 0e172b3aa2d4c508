// What the planner knows of a machine.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphs/optics.hpp"

namespace taskrun {

enum class Precision { float32, float64 };

constexpr std::string_view name_of(Precision precision) {
  return precision == Precision::float64 ? "double" : "single";
}

enum class DeviceKind { cpu, cuda, fpga, optical };

constexpr std::string_view name_of(DeviceKind kind) {
  return std::array{"cpu", "cuda", "fpga", "optical"}[static_cast<size_t>(kind)];
}

constexpr std::array device_kinds{DeviceKind::cpu, DeviceKind::cuda, DeviceKind::fpga,
                                  DeviceKind::optical};

inline std::vector<std::string> kind_names() {
  std::vector<std::string> names;
  names.reserve(device_kinds.size());
  for (const DeviceKind kind : device_kinds) names.emplace_back(name_of(kind));
  return names;
}

// Of a name such as "cuda" or "cuda1".
inline std::optional<DeviceKind> kind_of_device(std::string_view name) {
  for (const DeviceKind kind : device_kinds)
    if (name.substr(0, name.find_last_not_of("0123456789") + 1) == name_of(kind)) return kind;
  return std::nullopt;
}

// The measured time and power of one implementation on one device, against its size.
struct Curve {
  struct Sample {
    double items;  // that can run side by side, such as columns
    double seconds;
    double watts = 0;  // above idle; 0: not measured
  };

  std::string codelet;
  std::string variant{};
  Precision precision = Precision::float64;
  // As the measured task declared them. Both 0: an item takes as long whatever it holds.
  double flops_per_item = 0;
  double bytes_per_item = 0;
  std::vector<Sample> samples{};                    // by rising size
  std::map<std::int64_t, double> width_slowdown{};  // by block width, against the samples
};

// What ordinary runs have shown of a codelet's time, as factors on the estimate.
struct Refinement {
  std::string codelet;
  Precision precision = Precision::float64;
  double factor = 1;
  std::vector<double> recent{};  // the last runs' factors, oldest first
};

// What the model knows of an FPGA, beside the rates of any device.
struct Fabric {
  double clock_hertz = 200e6;
  std::vector<std::string> banks{
      "DDR[0]"};      // as Vitis names them; they share the bandwidth equally
  int pipelines = 1;  // of a kernel on the columns pattern
  // Above idle, a kernel draws these watts and pays for each operation, up to the busy power.
  // Without them, it draws the busy power.
  std::optional<double> active_watts{};
  double double_operation_joules = 0;
  double single_operation_joules = 0;
};

// How a run reaches an FPGA.
struct CardAccess {
  bool uses_xrt = false;  // else the card is taskrun's simulation
  std::string xclbin{};
  double timeout_seconds = 0;  // of a run of kernels; 0: it follows from the model
};

struct DeviceInfo {
  std::string name;  // such as cuda0
  DeviceKind kind = DeviceKind::cpu;
  std::string model{};
  std::string uuid{};  // of a GPU, as NVML writes it
  bool emulated = false;
  bool takes_tasks = true;  // the first CPU serves files and set-up even when it takes none

  int ordinal = 0;  // NUMA node, or CUDA's or XRT's number
  int threads = 1;
  int spare_cores = 0;      // beside those of its threads; each can drive a GPU
  std::vector<int> cpus{};  // where its threads may run, by the numbers of the operating system
  bool own_memory = false;  // else it works in host memory
  std::int64_t memory_bytes = 0;  // that a plan may use, if it has its own
  int link = -1;                  // to the host, if it has its own memory

  // For first estimates, from declared flops and bytes.
  double flops = 0;              // per second, in double precision
  double bandwidth = 0;          // of its memory, bytes per second
  std::int64_t cache_bytes = 0;  // the last level
  double launch_seconds = 0;
  double saturation = 1;  // independent items that it needs to reach its rates
  double busy_watts = 0;
  double idle_watts = 0;
  double driver_watts = 0;         // that the host spends while this device is busy
  double segment_seconds = 14e-6;  // StarPU's cost for a task
  double wake_seconds = 0;         // at the start of a run

  std::vector<Curve> curves{};
  std::vector<Refinement> refinements{};

  Fabric fabric{};
  CardAccess access{};
  Optics optics{};

  // Whether a task's `device` field, a kind or a name, allows this device.
  [[nodiscard]] bool matches(std::string_view pin) const {
    return pin.empty() || pin == name || pin == name_of(kind);
  }
};

// Between host memory and one or more devices. Each direction carries one copy at a time.
struct Link {
  double latency = 0;  // of each copy
  double rate_in = 0;  // to a device, bytes per second
  double rate_out = 0;
  double duplex_slowdown = 1;  // of both directions while both are busy
  double joules_per_byte = 0;
  double host_bandwidth = 0;  // for this link and the CPUs together; 0: they do not compete
  bool contended = true;      // else any number of copies run at once, each at the full rate
};

constexpr int most_ranks = 1 << 17;

// Between ranks. The defaults are assumed: those of 200 Gbit/s InfiniBand, and of StarPU-MPI in one
// node's memory.
struct Network {
  int nodes = 0;  // of a cluster, each like the platform; 0: it describes none
  int ranks_in_a_node = 1;
  double latency = 2e-6;
  double rate = 24e9;  // of a node, each way
  double joules_per_byte = 1e-9;
  double message_seconds = 20e-6;  // that a rank spends on each, also within a node
  double rate_in_a_node = 5e9;     // of a rank
};

struct Platform {
  std::vector<DeviceInfo> devices;  // the first is a CPU in host memory
  std::int64_t host_bytes = 0;      // that a plan may use
  std::vector<Link> links{};
  // A plan for several devices bets on the estimates of each, so it must promise this much more.
  double split_margin = 0;  // a fraction
  double split_margin_seconds = 0;
  std::string name{};  // empty for this machine
  std::string description{};
  std::string why_no_gpu{};  // if one was looked for in vain
  Network network{};

  void attach(DeviceInfo device, const Link& link) {
    device.link = static_cast<int>(links.size());
    devices.push_back(std::move(device));
    links.push_back(link);
  }

  [[nodiscard]] bool offers(DeviceKind kind) const {
    return std::any_of(devices.begin(), devices.end(), [kind](const DeviceInfo& device) {
      return device.kind == kind && device.takes_tasks;
    });
  }

  [[nodiscard]] std::string title() const {
    return name.empty() ? "this machine" : "platform " + name;
  }
};

}  // namespace taskrun
