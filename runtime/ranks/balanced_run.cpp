#include "runtime/ranks/balanced_run.hpp"

#include <numeric>

#include "runtime/ranks/pieces.hpp"
#include "runtime/stopwatch.hpp"
#include "scheduler/ranks/balancing.hpp"

namespace taskrun {

BalancedRun::BalancedRun(const LoadedGraph& loaded, const PlannedJob& job)
    : loaded_(loaded), epochs_{{&job, 0}}, later_pauses_(pauses_in(job.problem)) {
  moving_seconds_ = seconds_of([&] { started_ = std::make_unique<StartedJob>(job); });
}

Report BalancedRun::run(const Execution::Progress& progress, const Execution::Scribe& scribe) {
  const Execution::Launch launch{
      .progress = progress,
      .scribe = scribe,
      .wants_new_plan = std::bind_front(&BalancedRun::wants_new_plan, this)};
  for (execution().begin(launch); next_; execution().begin(launch)) {
    epochs_.push_back({&later_jobs_.back(), execution().events()});
    next_->execution.take_over_from(execution());
    started_ = std::move(next_);
  }
  Report report = execution().report();
  report.rounds = rounds_;
  return report;
}

// Every rank sees the same figures, and so comes to the same answer.
bool BalancedRun::wants_new_plan(double busy_seconds) {
  --later_pauses_;
  samples_.push_back(busy_seconds - std::exchange(busy_seconds_, busy_seconds));
  if (samples_.size() < samples_in_a_round) return false;
  std::ranges::sort(samples_);
  const double median = std::exchange(samples_, {})[samples_in_a_round / 2];
  std::vector<double> seconds;
  double cost = 0;
  for (const std::vector<double>& one :
       loaded_.job.ranks->share(std::vector{median, moving_seconds_})) {
    seconds.push_back(one[0]);
    cost = std::max(cost, one[1]);
  }
  const double imbalance = imbalance_of(seconds);
  Report::Round& round = rounds_.emplace_back(Report::Round{imbalance});
  const double loss =
      std::ranges::max(seconds) * (1 - 1 / imbalance) * static_cast<double>(later_pauses_);
  if (!can_move_ || later_pauses_ == 0 || imbalance < tolerated_imbalance ||
      (!loaded_.job.planning.rebalance_every && loss < 2 * cost))
    return false;

  const Division& present = *epochs_.back().job->division;
  Division division = present;
  division.shares = rebalanced(present.shares, present.work(), seconds);
  if (division.cuts() == present.cuts()) return false;
  moving_seconds_ = seconds_of([&] {
    can_move_ = move_to(std::move(division));
    if (can_move_) round.sent_bytes = migrate(execution(), next_->execution);
  });
  return round.moves = can_move_;
}

// False if some rank has no memory for both plans at once.
bool BalancedRun::move_to(Division division) {
  try {
    loaded_.job.ranks->together([&] {
      const PlannedJob& job = later_jobs_.emplace_back(*epochs_.back().job, std::move(division),
                                                       *loaded_.catalog, loaded_.job);
      next_ = std::make_unique<StartedJob>(job);
    });
  } catch (const InputError&) {
    next_.reset();
  }
  return next_ != nullptr;
}

}  // namespace taskrun
