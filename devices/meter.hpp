// Hardware counters of energy.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace taskrun {

class Meter {
 public:
  virtual ~Meter() = default;

  // Joules since the last reading, or since it was opened. Nothing if that cannot be known. A
  // counter that wraps must be read at least once a minute.
  virtual std::optional<double> read() = 0;
};

// Each gives null where there is no such counter, or no permission to read it.

// All CPU packages and their DRAM, from RAPL.
std::unique_ptr<Meter> open_rapl(const std::filesystem::path& powercap = "/sys/class/powercap");

// The whole board. Its counter moves ten times a second, and a reading takes milliseconds.
std::unique_ptr<Meter> open_nvml(const std::string& uuid,
                                 const std::string& library = "libnvidia-ml.so.1");

// An FPGA's board, from XRT's reports of its power.
std::unique_ptr<Meter> open_board_meter(std::function<std::string()> report);

}  // namespace taskrun
