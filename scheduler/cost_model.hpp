// Time and energy of a task on a device: from the device's curves where it has any, and otherwise
// from declared flops and bytes, or on an FPGA from its circuit.
#pragma once

#include <optional>

#include "graphs/problem.hpp"

namespace taskrun {

struct Estimate {
  double seconds = 0;
  double joules = 0;  // above the device's idle power
  double bytes = 0;   // of its memory, as declared

  void add(const Estimate& other, double times) {
    seconds += times * other.seconds;
    joules += times * other.joules;
    bytes += times * other.bytes;
  }
};

// One launch over part of a task.
struct Portion {
  Precision precision;
  double share = 1;
  std::int64_t block_width = 0;  // 0: the best
  std::int64_t blocks = 0;       // 0: not known
};

// A variant is an index into the codelet's implementations. This one stands for a port that only
// the platform's curves describe: it can be simulated, but not run.
constexpr int described_variant = -1;

int default_variant(const Task& task, const DeviceInfo& device);
std::string_view variant_name(const Task& task, int variant);

// Such as "cuda0 (variant)".
std::string place_name(const Task& task, int variant, const DeviceInfo& device);

double error_of(const Task& task, int variant, const DeviceInfo& device);
// The smaller of the run's tolerance and the task's, if both are given.
double allowed_error(const Task& task, std::optional<double> tolerance);

// Whether the implementation could run there, with any tolerance.
bool is_possible(const Task& task, int variant, const DeviceInfo& device);
// Whether the pin, the kind of device and the tolerances allow it.
bool can_run(const Task& task, int variant, const DeviceInfo& device, Precision precision,
             std::optional<double> tolerance);

double nominal_seconds(const Cost& cost, const DeviceInfo& device, double share = 1);
Estimate estimate(const Task& task, int variant, const DeviceInfo& device, const Portion& portion);
// The most that any portion draws above idle.
double peak_watts(const Task& task, int variant, const DeviceInfo& device, Precision precision);
// Null without a measurement.
const Curve* curve_for(const Task& task, int variant, const DeviceInfo& device,
                       Precision precision);

// Scales a CPU's rates and working power to another number of threads.
void set_threads(DeviceInfo& cpu, int threads);

// The host's CPUs and every device that may take tasks draw their idle power throughout a run.
inline bool draws_power(const DeviceInfo& device) {
  return device.takes_tasks || !device.own_memory;
}
double idle_watts(const Platform& platform);

}  // namespace taskrun
