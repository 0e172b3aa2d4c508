#include "scheduler/accuracy.hpp"

#include <fmt/format.h>

#include <cmath>

namespace taskrun {
namespace {

// Follows the errors of the tasks through the buffers.
class Accrual {
 public:
  Accrual(const Problem& problem, const std::vector<double>& errors)
      : problem_(problem), own_(errors), held_(problem.buffers.size()), passed_(errors.size()) {
    follow(problem.steps);
  }

  // The most that an inexact task passes on.
  [[nodiscard]] double passed_on_by(int task) const { return passed_[task]; }

  // The inexact task that uses the most of its tolerance, and that share.
  [[nodiscard]] std::pair<int, double> tightest(std::optional<double> tolerance) const {
    std::pair<int, double> worst{-1, 0};
    for (int task = 0; task < std::ssize(own_); ++task)
      if (own_[task] > 0)
        if (const double share = passed_[task] / allowed_error(problem_.tasks[task], tolerance);
            share >= worst.second)
          worst = {task, share};
    return worst;
  }

  [[nodiscard]] bool keeps(std::optional<double> tolerance) const {
    return tightest(tolerance).second <= 1 + 1e-9;
  }

 private:
  void follow(const std::vector<Step>& steps) {
    for (const Step& step : steps)
      step.is_loop() ? follow(problem_.loops[step.index]) : follow_task(step.index);
  }

  void follow_task(int index) {
    const Task& task = problem_.tasks[index];
    double error = 0;
    for (size_t port = 0; port < task.buffers.size(); ++port)
      if (task.codelet->port(port).access != Access::write)
        error = std::max(error, held_[task.buffers[port]]);
    error += own_[index];
    if (own_[index] > 0) passed_[index] = std::max(passed_[index], error);
    for (size_t port = 0; port < task.buffers.size(); ++port)
      if (task.codelet->port(port).access != Access::read) held_[task.buffers[port]] = error;
  }

  // A long loop goes on as it did over some iterations, in which any short rotation comes round.
  void follow(const Loop& loop) {
    constexpr std::int64_t period = 60;
    std::vector<double> earlier;
    for (std::int64_t done = 0; done < loop.most_iterations(); ++done) {
      if (done == period) earlier = held_;
      if (done == 2 * period) {
        const std::int64_t periods = (loop.most_iterations() - done - 1) / period;
        for (size_t buffer = 0; buffer < held_.size(); ++buffer)
          held_[buffer] +=
              static_cast<double>(periods) * std::max(held_[buffer] - earlier[buffer], 0.0);
        done += periods * period;
      }
      const std::vector<double> before = held_;
      follow(loop.steps);
      for (const std::vector<int>& rotation : loop.rotations) {
        double largest = 0;
        for (const int buffer : rotation) largest = std::max(largest, held_[buffer]);
        for (const int buffer : rotation) held_[buffer] = largest;
      }
      if (held_ == before) return;
    }
  }

  const Problem& problem_;
  const std::vector<double>& own_;
  std::vector<double> held_;  // by buffer
  std::vector<double> passed_;
};

struct Option {
  int task;
  std::string place;
  double error;
  double cost;  // of all its runs; by the goal's objective
};

double cost_of(double seconds, double joules, const Platform& platform, const Goal& goal) {
  return goal.objective == Objective::time ? seconds : joules + seconds * idle_watts(platform);
}

// Calls visit(device, variant) for each implementation that only a tolerance could rule out.
template <class Visit>
void for_each_option(const Task& task, const Platform& platform, const Visit& visit) {
  for (const DeviceInfo& device : platform.devices)
    for (int variant = 0; variant < std::ssize(task.codelet->implementations); ++variant)
      if (is_possible(task, variant, device)) visit(device, variant);
}

// By rising error.
std::vector<Option> inexact_options(const Task& task, int index, const Platform& platform,
                                    Precision precision, const Goal& goal) {
  std::vector<Option> options;
  for_each_option(task, platform, [&](const DeviceInfo& device, int variant) {
    const double error = error_of(task, variant, device);
    if (error == 0) return;
    const Estimate own = estimate(task, variant, device, {precision});
    options.push_back({index, place_name(task, variant, device), error,
                       cost_of(own.seconds, own.joules, platform, goal)});
  });
  std::stable_sort(options.begin(), options.end(),
                   [](const Option& a, const Option& b) { return a.error < b.error; });
  return options;
}

[[noreturn]] void refuse_excess(const Problem& problem, const Accrual& accrual, int index,
                                const std::string& place, double own_error,
                                std::optional<double> tolerance) {
  const Task& task = problem.tasks[index];
  const double needed = accrual.passed_on_by(index);
  const double digit = std::pow(10, std::floor(std::log10(needed)) - 2);
  const double allowed = allowed_error(task, tolerance);
  refuse(task.place, "{} on {} needs a tolerance of at least {:.3g}{}, but {}", task.codelet->name,
         place, std::ceil(needed / digit - 1e-6) * digit,
         needed > 1.001 * own_error
             ? fmt::format(", with the errors before its own {:.3g}", own_error)
             : "",
         allowed == 0                ? "none is given; --tolerance gives one"
         : allowed == task.tolerance ? fmt::format("the task allows {}", allowed)
                                     : fmt::format("--tolerance is {}", allowed));
}

class Budget {
 public:
  Budget(const Problem& problem, const Goal& goal)
      : problem_(problem), goal_(goal), limits_(problem.tasks.size()) {}

  [[nodiscard]] double limit(int task) const { return limits_[task]; }

  void require(const std::map<int, Option>& options) {
    for (const auto& [task, option] : options) limits_[task] = option.error;
    const Accrual accrual(problem_, limits_);
    if (accrual.keeps(goal_.tolerance)) return;
    int task = accrual.tightest(goal_.tolerance).first;
    for (const auto& entry : options)  // without any tolerance, all shares are infinite
      if (allowed_error(problem_.tasks[entry.first], goal_.tolerance) == 0 &&
          accrual.passed_on_by(entry.first) > accrual.passed_on_by(task))
        task = entry.first;
    refuse_excess(problem_, accrual, task, options.at(task).place, limits_[task], goal_.tolerance);
  }

  // Takes the longest run that fits, passes over the next, and goes on so for some rounds.
  void admit(std::span<const Option> options) {
    constexpr int most_rounds = 32;
    for (int round = 0; round < most_rounds && !options.empty(); ++round) {
      size_t fitting = 0;
      for (size_t beyond = options.size() + 1; fitting + 1 < beyond;) {
        const size_t count = beyond > options.size() ? options.size() : (fitting + beyond) / 2;
        const std::vector<double> tried = with(options.first(count));
        (Accrual(problem_, tried).keeps(goal_.tolerance) ? fitting : beyond) = count;
      }
      limits_ = with(options.first(fitting));
      options = options.subspan(std::min(fitting + 1, options.size()));
    }
  }

 private:
  [[nodiscard]] std::vector<double> with(std::span<const Option> options) const {
    std::vector<double> limits = limits_;
    for (const Option& option : options)
      limits[option.task] = std::max(limits[option.task], option.error);
    return limits;
  }

  const Problem& problem_;
  const Goal& goal_;
  std::vector<double> limits_;
};

}  // namespace

double exact_cost(const Task& task, const Catalog& catalog, const Platform& platform,
                  Precision precision, const Goal& goal) {
  double least = INFINITY;
  for (const DeviceInfo& device : platform.devices) {
    const auto is_exact_there = [&](const Codelet& codelet) {
      return std::any_of(
          codelet.implementations.begin(), codelet.implementations.end(),
          [&](const Implementation& one) { return one.kind == device.kind && one.is_exact(); });
    };
    const std::vector<std::string>& stages = task.codelet->replaces;
    if (!device.takes_tasks || !device.matches(task.device) ||
        !(is_exact_there(*task.codelet) || can_run(task, described_variant, device, precision, 0) ||
          (!stages.empty() && is_exact_there(catalog.at(stages.front())))))
      continue;
    const double seconds = nominal_seconds(task.cost, device);
    least = std::min(
        least, cost_of(seconds, seconds * (device.busy_watts - device.idle_watts), platform, goal));
  }
  return least;
}

Exclusions share_tolerance(Problem& problem, const Catalog& catalog, const Platform& platform,
                           const Goal& goal) {
  std::map<int, Option> forced;
  std::vector<Option> all, optional;
  problem.for_each_task(problem.steps, [&](int index, double times) {
    const Task& task = problem.tasks[index];
    if (task.codelet->is_exact()) return;
    const std::vector<Option> options =
        inexact_options(task, index, platform, problem.precision, goal);
    if (options.empty()) return;
    double base = exact_cost(task, catalog, platform, problem.precision, goal);
    if (std::isinf(base)) base = forced.emplace(index, options.front()).first->second.cost;
    for (Option option : options) {
      all.push_back(option);
      option.cost = times * (option.cost - base) / option.error;
      if (option.error <= allowed_error(task, goal.tolerance)) optional.push_back(option);
    }
  });
  if (all.empty()) return {};
  std::stable_sort(optional.begin(), optional.end(),
                   [](const Option& a, const Option& b) { return a.cost < b.cost; });
  Budget budget(problem, goal);
  budget.require(forced);
  budget.admit(optional);

  Exclusions exclusions;
  for (const Option& option : all) {
    Task& task = problem.tasks[option.task];
    task.most_error = budget.limit(option.task);
    if (option.error <= task.most_error) continue;
    const double allowed = allowed_error(task, goal.tolerance);
    exclusions.emplace(
        option.task,
        fmt::format("accuracy rules out {}: its error of {:.3g}{} is above {}", option.place,
                    option.error,
                    option.error <= allowed ? ", with the others along its paths," : "",
                    allowed > 0 ? fmt::format("the tolerance of {}", allowed)
                                : "rounding, and no tolerance is given"));
  }
  return exclusions;
}

double inexact_cost(const Task& task, const Platform& platform, Precision precision,
                    const Goal& goal) {
  double least = INFINITY;
  for (const Option& option : inexact_options(task, -1, platform, precision, goal))
    if (option.error <= task.most_error) least = std::min(least, option.cost);
  return least;
}

double settle_errors(Problem& problem, const Platform& platform, const Placement& placement,
                     std::optional<double> tolerance) {
  std::vector<double> errors(problem.tasks.size());
  std::map<int, std::string> places;
  problem.for_each_task(problem.steps, [&](int index, double) {
    const Task& task = problem.tasks[index];
    if (task.codelet->is_exact()) return;
    for (const int number : placement.devices_of(index)) {
      const DeviceInfo& device = platform.devices[number];
      const int variant = placement.variant(problem, index, number, device);
      if (error_of(task, variant, device) <= errors[index]) continue;
      errors[index] = error_of(task, variant, device);
      places[index] = place_name(task, variant, device);
    }
  });
  if (places.empty()) return 0;
  const Accrual accrual(problem, errors);
  const auto [tightest, share] = accrual.tightest(tolerance);
  if (!accrual.keeps(tolerance))
    refuse_excess(problem, accrual, tightest, places.at(tightest), errors[tightest], tolerance);
  double largest = 0;
  for (const auto& entry : places) {
    problem.tasks[entry.first].allowed_error = errors[entry.first] / share;
    largest = std::max(largest, accrual.passed_on_by(entry.first));
  }
  return largest;
}

}  // namespace taskrun
