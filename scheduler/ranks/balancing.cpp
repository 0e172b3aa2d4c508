#include "scheduler/ranks/balancing.hpp"

#include <numeric>
#include <set>
#include <utility>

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

class Pauser {
 public:
  explicit Pauser(Problem& problem) : problem_(problem) {}

  // The loops among the steps get a pause about every so many iterations. The steps of a loop that
  // a cadence has cut are loops of the same place. True if there is any pause.
  bool add_to(std::vector<Step>& steps, const PauseInterval& interval_of) {
    std::vector<size_t> paused;
    for (const Step step : std::exchange(steps, {})) {
      const std::int64_t interval = step.is_loop() ? interval_of(problem_.loops[step.index]) : 0;
      const size_t index = steps.size();
      steps.push_back(step);
      if (interval > 0 && (pause_inside(step.index, interval) || pause_between(interval, steps)))
        paused.push_back(index);
    }
    for (const size_t index : paused)
      for (const size_t first : {index, index + 1})
        add_live_buffers(problem_, std::span(steps).subspan(first), live);
    return !paused.empty();
  }

  std::set<int> live;

 private:
  bool pause_inside(int index, std::int64_t interval) {
    const Loop loop = problem_.loops[index];
    if (loop.span <= interval) return false;
    std::vector<Step> body = loop.steps;
    const bool has_pauses = add_to(body, [&](const Loop& inner) {
      return inner.place.part == loop.place.part ? interval : 0;
    });
    problem_.loops[index].steps = body;
    return has_pauses;
  }

  // The iterations of the last step.
  bool pause_between(std::int64_t interval, std::vector<Step>& steps) {
    static const Codelet pause{.name = "a look at the ranks' balance",
                               .implementations = {{DeviceKind::cpu, nullptr}},
                               .duty = Duty::pause};
    const Step step = steps.back();
    const Loop loop = problem_.loops[step.index];
    const std::int64_t length = std::max<std::int64_t>(interval / loop.span, 1);
    if (loop.count < length) return false;
    problem_.loops[step.index].count = length;
    steps.back() = add_loop(
        problem_, {.count = loop.count / length,
                   .steps = {step, problem_.add_task({.codelet = &pause, .place = loop.place})},
                   .place = loop.place});
    if (loop.count % length == 0) return true;
    steps.push_back(copy_of(problem_, step));
    problem_.loops[steps.back().index].count = loop.count % length;
    return true;
  }

  Problem& problem_;
};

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

std::int64_t pauses_in(const Problem& problem) {
  double pauses = 0;
  problem.for_each_task(problem.steps, [&](int task, double times) {
    pauses += problem.tasks[task].codelet->duty == Duty::pause ? times : 0;
  });
  return std::llround(pauses);
}

void add_pauses(Problem& problem, const PauseInterval& interval) {
  Problem paused = problem;
  Pauser pauser(paused);
  pauser.add_to(paused.steps,
                [&](const Loop& loop) { return loop.until < 0 ? interval(loop) : 0; });
  if (pauses_in(paused) < std::int64_t{2} * samples_in_a_round) return;
  for (int buffer = 0; buffer < std::ssize(paused.buffers); ++buffer)
    if (paused.buffers[buffer].is_output) pauser.live.insert(buffer);
  paused.kept_at_pauses.assign(pauser.live.begin(), pauser.live.end());
  problem = std::move(paused);
}

}  // namespace taskrun
