// A run or a simulation as a table, and the same as JSON.
#pragma once

#include <string>
#include <vector>

#include "graphs/quantities.hpp"
#include "reports/events.hpp"
#include "reports/output_views.hpp"
#include "reports/table.hpp"
#include "runtime/files/reference.hpp"
#include "runtime/job.hpp"

namespace taskrun {

struct Summary {
  const PlannedJob& job;
  Report predicted{};  // for report files and simulations
  Report report{};     // of a simulation, the same
  double setup_seconds = 0;
  double output_seconds = 0;
  double process_seconds = 0;
  std::vector<Comparison> comparisons{};
  std::vector<OutputView> outputs{};  // only for a page
  Outcome expected = job.plan.predicted;
  // Both once the ranks have joined their summaries.
  std::vector<double> shares{};  // of the work, by rank, at the end
  std::optional<Tracks> tracks{};

  // Of the run or of the prediction.
  [[nodiscard]] Tracks tracks_of(const Report& which) const {
    Tracks own = tracks && &which == &report ? *tracks : Tracks();
    if (own.names.empty()) own.add(job, which.events);
    return own;
  }
};

std::string summary_table(const Summary& summary);
std::string summary_json(const Summary& summary);

// Labels and values: the lines of the table.
Rows summary_rows(const Summary& summary);

// Such as "host 12.1 J (modelled), cuda0 503 J (measured)".
std::string energy_text(const Report& report, double divisor = 1);

}  // namespace taskrun
