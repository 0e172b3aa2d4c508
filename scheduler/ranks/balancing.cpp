#include "scheduler/ranks/balancing.hpp"

#include <numeric>
#include <set>

#include "scheduler/footprint.hpp"

namespace taskrun {
namespace {

Step add_loop(Problem& problem, Loop loop) {
  problem.loops.push_back(std::move(loop));
  return {Step::Kind::loop, static_cast<int>(problem.loops.size()) - 1};
}

Step copy_of(Problem& problem, Step step) {
  if (!step.is_loop()) return problem.add_task(problem.tasks[step.index]);
  Loop loop = problem.loops[step.index];
  for (Step& inner : loop.steps) inner = copy_of(problem, inner);
  return add_loop(problem, std::move(loop));
}

// What the steps read before they write it, and all that a loop rotates or shows.
void add_live_buffers(const Problem& problem, std::span<const Step> steps, std::set<int>& live) {
  Footprint footprint;
  problem.for_each_task({steps.begin(), steps.end()},
                        [&](int task, double) { footprint.add(problem, problem.tasks[task]); });
  for (const Use& use : footprint.uses())
    if (use.reads) live.insert(use.buffer);
  for (const Loop& loop : problem.loops) {
    for (const int buffer : loop.watched_buffers()) live.insert(buffer);
    for (const std::vector<int>& rotation : loop.rotations)
      live.insert(rotation.begin(), rotation.end());
  }
}

}  // namespace

double imbalance_of(std::span<const double> seconds) {
  const double total = std::reduce(seconds.begin(), seconds.end());
  return total > 0 ? std::ranges::max(seconds) * static_cast<double>(seconds.size()) / total : 1;
}

std::vector<double> rebalanced(std::span<const double> shares, std::span<const double> work,
                               std::span<const double> seconds) {
  constexpr double damping = 0.3;
  const auto has_rate = [&](size_t rank) { return work[rank] > 0 && seconds[rank] > 0; };
  double rates = 0;
  double measured = 0;
  for (size_t rank = 0; rank < shares.size(); ++rank) {
    rates += has_rate(rank) ? work[rank] / seconds[rank] : 0;
    measured += has_rate(rank) ? shares[rank] : 0;
  }
  std::vector<double> next(shares.begin(), shares.end());
  for (size_t rank = 0; rank < shares.size(); ++rank)
    if (has_rate(rank))
      next[rank] = std::lerp(measured * work[rank] / seconds[rank] / rates, shares[rank], damping);
  return next;
}

void add_pauses(Problem& problem, const std::function<std::int64_t(const Loop&)>& interval) {
  static const Codelet pause{.name = "a look at the ranks' balance",
                             .implementations = {{DeviceKind::cpu, nullptr}},
                             .duty = Duty::pause};
  std::vector<Step> steps;
  std::vector<size_t> paused;
  for (const Step step : problem.steps) {
    const bool is_counted = step.is_loop() && problem.loops[step.index].until < 0;
    const std::int64_t count = is_counted ? problem.loops[step.index].count : 0;
    const std::int64_t length = is_counted ? interval(problem.loops[step.index]) : 0;
    if (length == 0 || count / length < std::int64_t{2} * samples_in_a_round) {
      steps.push_back(step);
      continue;
    }
    const Place place = problem.loops[step.index].place;
    problem.loops[step.index].count = length;
    paused.push_back(steps.size());
    steps.push_back(
        add_loop(problem, {.count = count / length,
                           .steps = {step, problem.add_task({.codelet = &pause, .place = place})},
                           .place = place}));
    if (count % length == 0) continue;
    steps.push_back(copy_of(problem, step));
    problem.loops[steps.back().index].count = count % length;
  }
  problem.steps = steps;

  std::set<int> live;
  for (const size_t index : paused) {
    add_live_buffers(problem, std::span(steps).subspan(index), live);
    for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
      if (problem.buffers[buffer].is_output) live.insert(buffer);
  }
  problem.kept_at_pauses.assign(live.begin(), live.end());
}

}  // namespace taskrun
