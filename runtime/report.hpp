// What a run did.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graphs/platform.hpp"

namespace taskrun {

struct Transfer {
  std::string from, to;  // "host", or a device
  std::int64_t bytes;
  std::int64_t count;
};

struct DeviceReport {
  DeviceInfo device;
  std::int64_t tasks = 0;
  double busy_seconds = 0;  // measured
  double joules = 0;        // modelled
};

struct Report {
  double seconds = 0;  // measured: tasks and transfers, without set-up
  double joules = 0;   // modelled
  std::vector<DeviceReport> devices;
  std::vector<Transfer> transfers;
};

}  // namespace taskrun
