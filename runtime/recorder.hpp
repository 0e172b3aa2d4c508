// Gathers what happens in a run. The engine's notices, which come one at a time, add to it.
#pragma once

#include <chrono>

#include "runtime/report.hpp"

namespace taskrun {

class Recorder {
 public:
  using Clock = std::chrono::steady_clock;

  // One StarPU task of a segment.
  struct Piece {
    int stage;
    int segment;
    double start = 0;
    double tasks = 0;
  };

  explicit Recorder(const Platform& platform)
      : platform_(&platform), tallies_(platform.devices.size()) {}

  Clock::time_point start();
  [[nodiscard]] double now() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

  // Both end now. `estimate` is of the whole segment, and gives the power.
  void add_piece(const Piece& piece, int device, const Estimate& estimate, bool counts_tasks);
  void add_move(Event event, std::int64_t copies);
  void add_exchange(Event event, int messages);

  // Of the device that has worked the longest.
  [[nodiscard]] double busy_seconds() const {
    return std::ranges::max(tallies_, {}, &Tally::busy_seconds).busy_seconds;
  }
  [[nodiscard]] size_t events() const { return events_.size(); }

  // Gives the run's seconds.
  double stop() { return seconds_ = now(); }
  // For pieces that were only put into a stream, on one device, which then took so long for them.
  double stop_after(double seconds);
  // Without energy. Its transfers are the moves that were added.
  [[nodiscard]] Report report() const;
  [[nodiscard]] std::vector<Transfer> transfers() const;
  // By device and above idle: the model's power over the measured times.
  [[nodiscard]] std::vector<double> working_joules(const std::vector<Transfer>& transfers) const;

 private:
  struct Tally {
    double tasks = 0;
    double busy_seconds = 0;
    double joules = 0;
    double busy_until = 0;
    double watts = 0;                      // of the last piece
    std::array<double, 2> moving_until{};  // these three by direction
    std::array<double, 2> bytes{};
    std::array<std::int64_t, 2> copies{};
  };

  void keep(Event event);

  const Platform* platform_;
  Clock::time_point start_{};
  double seconds_ = 0;
  std::vector<Tally> tallies_;  // by device
  Report::Exchanges exchanges_{};
  std::vector<Event> events_;
};

}  // namespace taskrun
