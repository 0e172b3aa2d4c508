// One run of a job. Among ranks, it moves on to a new plan when their times drift apart.
#pragma once

#include <deque>

#include "runtime/loaded_graph.hpp"

namespace taskrun {

class BalancedRun {
 public:
  struct Epoch {
    const PlannedJob* job;
    size_t first_event;  // of the report
  };

  // Both must outlive it.
  BalancedRun(const LoadedGraph& loaded, const PlannedJob& job);

  [[nodiscard]] Execution& execution() const { return started_->execution; }
  Report run(const Execution::Progress& progress, const Execution::Scribe& scribe);

  // One for each plan.
  [[nodiscard]] const std::vector<Epoch>& epochs() const { return epochs_; }

 private:
  bool wants_new_plan(double busy_seconds);
  [[nodiscard]] bool move_to(Division division);

  const LoadedGraph& loaded_;
  std::deque<PlannedJob> later_jobs_;
  std::vector<Epoch> epochs_;
  std::int64_t later_pauses_;
  std::unique_ptr<StartedJob> started_, next_;
  double moving_seconds_ = 0;    // what a new plan costs: at first a guess, then the last one's
  std::vector<double> samples_;  // this rank's busy seconds between pauses
  double busy_seconds_ = 0;
  bool can_move_ = true;
  std::vector<Report::Round> rounds_;
};

}  // namespace taskrun
