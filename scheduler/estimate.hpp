// First estimates from declared flops and bytes, and the platform's nominal rates.
#pragma once

#include <algorithm>

#include "graphs/codelet.hpp"

namespace taskrun {

// For one launch over the fraction `share` of a task.
inline double estimate_seconds(const Cost& cost, const DeviceInfo& device, double share = 1) {
  const double roofline = std::max(cost.flops / device.flops, cost.bytes / device.bandwidth);
  // Each launch pays for filling and draining the device, so many small tiles lose.
  const double idle_share = (device.saturation - 1) / cost.parallelism;
  return device.launch_seconds + roofline * (share + idle_share);
}

inline double estimate_joules(const DeviceInfo& device, double seconds, double busy_seconds) {
  return device.idle_watts * seconds +
         (device.busy_watts - device.idle_watts) * std::min(busy_seconds, seconds);
}

}  // namespace taskrun
