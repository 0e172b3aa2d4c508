// How a run is shown: a progress line, a table, and the same as JSON.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "runtime/files/reference.hpp"
#include "runtime/job.hpp"

namespace taskrun {

struct Summary {
  const PlannedJob& job;
  Report report{};
  double setup_seconds = 0;
  double output_seconds = 0;
  double process_seconds = 0;
  std::vector<Comparison> comparisons{};
};

std::string summary_table(const Summary& summary);
std::string summary_json(const Summary& summary);

// Such as "4.21 ms".
std::string seconds_text(double seconds);

// Such as "host 12.1 J (modelled), cuda0 503 J (measured)".
std::string energy_text(const Report& report, double divisor = 1);

// One line on stderr, if that is a terminal. It leaves nothing behind.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const std::string& activity) const;
  void show_fraction(double fraction);

 private:
  bool visible_;
  std::chrono::steady_clock::time_point start_{};
};

}  // namespace taskrun
