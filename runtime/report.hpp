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
};

// Of the host, with all its CPUs, or of one other device.
struct Energy {
  std::string name;
  double joules;
  bool is_measured;

  [[nodiscard]] std::string_view source() const { return is_measured ? "measured" : "modelled"; }
};

struct Report {
  double seconds = 0;  // measured: tasks and transfers, without set-up
  std::vector<Energy> energy;
  std::vector<DeviceReport> devices;
  std::vector<Transfer> transfers;

  // It counts as measured only if every part is.
  [[nodiscard]] Energy total_energy() const {
    Energy total{"total", 0, true};
    for (const Energy& part : energy) {
      total.joules += part.joules;
      total.is_measured &= part.is_measured;
    }
    return total;
  }
};

}  // namespace taskrun
