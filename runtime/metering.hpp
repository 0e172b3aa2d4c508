// The energy of a run: measured where a meter can resolve it, and modelled elsewhere.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "devices/meter.hpp"
#include "runtime/report.hpp"

namespace taskrun {

class Metering {
 public:
  using Clock = std::chrono::steady_clock;

  // A meter and what it covers: the host with all its CPUs, or one device.
  struct Domain {
    std::string name;
    std::vector<int> devices;
    std::unique_ptr<Meter> meter{};
    double shortest_seconds = 0;  // that the meter resolves
  };

  // The host, and each card that draws power. Meters that a run of about `expected_seconds` would
  // be too short for are not opened.
  static std::vector<Domain> domains_of(const Platform& platform, double expected_seconds);

  explicit Metering(std::vector<Domain> domains) : domains_(std::move(domains)) {}

  // All three are for the thread that waits for the run, so no device waits for a reading.
  void start(bool reads_meters = true);
  void follow(Clock::time_point now);  // often enough that no counter wraps twice unseen
  // `working_joules` is the model's figure for each device, above idle.
  std::vector<Energy> finish(const Platform& platform, double seconds,
                             const std::vector<double>& working_joules);

 private:
  void read(size_t domain, double seconds);

  std::vector<Domain> domains_;
  std::vector<std::optional<double>> joules_;  // so far; nothing once a reading has failed
  std::vector<std::vector<PowerStep>> power_;
  Clock::time_point start_{};
  double last_reading_ = 0;  // seconds into the run
};

}  // namespace taskrun
