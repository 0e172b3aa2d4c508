#include "runtime/metering.hpp"

#include "devices/fpga/xrt.hpp"
#include "scheduler/cost_model.hpp"

namespace taskrun {
namespace {

// Each is at least ten steps of the counter, and a hundred times its two readings.
constexpr double shortest_rapl_seconds = 0.02;
constexpr double shortest_board_seconds = 1;
constexpr double estimate_error = 3;  // by which a run may outlast its estimate
constexpr double reading_interval = 1;

std::unique_ptr<Meter> meter_of(const DeviceInfo& card) {
  if (card.access.uses_xrt && !card.emulated) return open_board_meter(open_power_reports(card));
  return card.uuid.empty() ? nullptr : open_nvml(card.uuid);
}

}  // namespace

std::vector<Metering::Domain> Metering::domains_of(const Platform& platform,
                                                   double expected_seconds) {
  const double longest = expected_seconds * estimate_error;
  std::vector<Domain> domains;
  domains.push_back({"host",
                     {},
                     longest >= shortest_rapl_seconds ? open_rapl() : nullptr,
                     shortest_rapl_seconds});
  for (int index = 0; index < std::ssize(platform.devices); ++index) {
    const DeviceInfo& device = platform.devices[index];
    if (!device.own_memory) {
      domains.front().devices.push_back(index);
    } else if (draws_power(device)) {
      domains.push_back({device.name,
                         {index},
                         longest >= shortest_board_seconds ? meter_of(device) : nullptr,
                         shortest_board_seconds});
    }
  }
  return domains;
}

void Metering::start(bool reads_meters) {
  joules_.assign(domains_.size(), std::nullopt);
  for (size_t domain = 0; domain < domains_.size(); ++domain) {
    if (!domains_[domain].meter || !reads_meters) continue;
    domains_[domain].meter->read();  // what was used before the run
    joules_[domain] = 0;
  }
  power_.assign(domains_.size(), {});
  start_ = Clock::now();
  last_reading_ = 0;
}

void Metering::read(size_t domain, double seconds) {
  std::optional<double>& total = joules_[domain];
  if (!total) return;
  const std::optional<double> more = domains_[domain].meter->read();
  total = more ? std::optional(*total + *more) : std::nullopt;
  if (more && seconds - last_reading_ >= reading_interval / 2)  // or the counter's steps would show
    power_[domain].push_back({last_reading_, *more / (seconds - last_reading_)});
}

void Metering::follow(Clock::time_point now) {
  const double seconds = std::chrono::duration<double>(now - start_).count();
  if (seconds - last_reading_ < reading_interval) return;
  for (size_t domain = 0; domain < domains_.size(); ++domain) read(domain, seconds);
  last_reading_ = seconds;
}

std::vector<Energy> Metering::finish(const Platform& platform, double seconds,
                                     const std::vector<double>& working_joules) {
  std::vector<Energy> energies;
  for (size_t index = 0; index < domains_.size(); ++index) {
    const Domain& domain = domains_[index];
    if (seconds < domain.shortest_seconds) joules_[index].reset();
    read(index, seconds);
    // A counter that stands still, as in some virtual machines, has measured nothing.
    Energy energy{domain.name, joules_[index].value_or(0), joules_[index].value_or(0) > 0};
    for (const int device : domain.devices)
      if (!energy.is_measured)
        energy.joules += platform.devices[device].idle_watts * seconds + working_joules[device];
    if (energy.is_measured) energy.power = std::move(power_[index]);
    energies.push_back(std::move(energy));
  }
  return energies;
}

}  // namespace taskrun
