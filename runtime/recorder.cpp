#include "runtime/recorder.hpp"

#include <cmath>

namespace taskrun {
namespace {

constexpr size_t most_events = 100'000;

}  // namespace

Recorder::Clock::time_point Recorder::start() {
  tallies_.assign(tallies_.size(), {});
  events_.clear();
  exchanges_ = {};
  return start_ = Clock::now();
}

// A GPU takes its next piece while the last one runs, and a link its next copies.
void Recorder::add_piece(const Piece& piece, int device, const Estimate& estimate,
                         bool counts_tasks) {
  Tally& tally = tallies_[device];
  const double start = std::max(piece.start, tally.busy_until);
  tally.busy_until = now();
  const double seconds = tally.busy_until - start;
  tally.watts = estimate.seconds > 0 ? estimate.joules / estimate.seconds : 0;
  const double joules = seconds * tally.watts;
  tally.busy_seconds += seconds;
  tally.joules += joules;
  tally.tasks += counts_tasks ? piece.tasks : 0;
  keep({.kind = Event::Kind::run,
        .device = device,
        .start = start,
        .end = tally.busy_until,
        .joules = joules + seconds * platform_->devices[device].driver_watts,
        .stage = piece.stage,
        .segment = piece.segment});
}

void Recorder::add_move(Event event, std::int64_t copies) {
  tallies_[event.device].bytes[event.direction] += event.bytes;
  tallies_[event.device].copies[event.direction] += copies;
  double& until = tallies_[event.device].moving_until[event.direction];
  event.start = std::max(event.start, until);
  event.end = until = now();
  event.joules =
      event.bytes * platform_->links[platform_->devices[event.device].link].joules_per_byte;
  keep(std::move(event));
}

void Recorder::add_exchange(Event event, int messages) {
  event.end = now();
  tallies_.front().joules += event.joules;
  exchanges_.seconds += event.end - event.start;
  exchanges_.bytes += event.bytes;
  exchanges_.messages += messages;
  keep(std::move(event));
}

void Recorder::keep(Event event) {
  if (events_.size() < most_events) events_.push_back(std::move(event));
}

double Recorder::stop_after(double seconds) {
  if (events_.empty()) return seconds_ = seconds;
  events_.resize(1);
  Event& all = events_.front();
  Tally& tally = tallies_[all.device];
  tally.busy_seconds = seconds;
  tally.joules = seconds * tally.watts;
  all.start = 0;
  all.end = seconds;
  all.joules = tally.joules + seconds * platform_->devices[all.device].driver_watts;
  return seconds_ = seconds;
}

std::vector<Transfer> Recorder::transfers() const {
  std::vector<Transfer> all;
  for (size_t index = 0; index < tallies_.size(); ++index) {
    const std::string& name = platform_->devices[index].name;
    for (const Direction direction : {inward, outward})
      if (const Tally& tally = tallies_[index]; tally.copies[direction] > 0)
        all.push_back({direction == inward ? "host" : name, direction == inward ? name : "host",
                       std::llround(tally.bytes[direction]), tally.copies[direction]});
  }
  return all;
}

Report Recorder::report() const {
  Report report{.seconds = seconds_,
                .energy = {},
                .devices = {},
                .transfers = {},
                .events = events_,
                .exchanges = exchanges_};
  for (size_t index = 0; index < tallies_.size(); ++index)
    if (const Tally& tally = tallies_[index]; tally.tasks > 0)
      report.devices.push_back(
          {platform_->devices[index], std::llround(tally.tasks), tally.busy_seconds});
  return report;
}

std::vector<double> Recorder::working_joules(const std::vector<Transfer>& transfers) const {
  std::vector<double> joules(tallies_.size());
  for (size_t index = 0; index < tallies_.size(); ++index) {
    const DeviceInfo& device = platform_->devices[index];
    joules[index] += tallies_[index].joules;
    joules.front() += tallies_[index].busy_seconds * device.driver_watts;
    for (const Transfer& moved : transfers)
      if (moved.from == device.name || moved.to == device.name)
        joules[index] +=
            static_cast<double>(moved.bytes) * platform_->links[device.link].joules_per_byte;
  }
  return joules;
}

}  // namespace taskrun
