#include "runtime/sweeper.hpp"

#include <fmt/format.h>

#include <cmath>
#include <sstream>

#include "runtime/registry.hpp"

namespace taskrun {
namespace {

constexpr int automatic_deadlines = 8;

template <class Value>
std::vector<std::optional<Value>> each_or_none(const std::vector<Value>& values, bool is_heeded) {
  if (values.empty() || !is_heeded) return {std::nullopt};
  return {values.begin(), values.end()};
}

// Every combination of the swept parameters' values.
std::vector<std::vector<std::string>> combinations(const std::vector<std::string>& sweeps,
                                                   std::vector<std::string>& names) {
  std::vector<std::vector<std::string>> all(1);
  for (const std::string& sweep : sweeps) {
    const size_t sign = sweep.find('=');
    if (sign == std::string::npos || sign + 1 == sweep.size())
      throw InputError("--sweep {}: write NAME=VALUE,VALUE,...", sweep);
    if (std::count(names.begin(), names.end(), sweep.substr(0, sign)) > 0)
      throw InputError("--sweep {}: it is swept already", sweep);
    names.push_back(sweep.substr(0, sign));
    std::vector<std::vector<std::string>> longer;
    for (const std::vector<std::string>& start : all) {
      std::istringstream values(sweep.substr(sign + 1));
      for (std::string value; std::getline(values, value, ',');)
        longer.emplace_back(start).push_back(value);
    }
    all = std::move(longer);
  }
  return all;
}

class Sweeper {
 public:
  Sweeper(const SweepOptions& options, const LoadedGraph& loaded, const SweepProgress& progress)
      : options_(options), loaded_(loaded), progress_(progress), policies_(options.policies) {
    for (const Policy& policy : current_policies())
      if (options.policies.empty() && policy.most_nodes == 0 &&
          (policy.manner != Manner::dynamic || options.measures) &&
          (policy.manner == Manner::chained || !options.job.planning.resident))
        policies_.push_back(&policy);
    refuse_unheeded_options();
    sweep_.graph = loaded.graph.name;
    sweep_.is_measured = options.measures;
  }

  Sweep run() && {
    const std::vector<std::vector<std::string>> all =
        combinations(options_.sweeps, sweep_.parameters);
    for (const std::string& assignment : options_.job.settings.assignments)
      if (std::count(sweep_.parameters.begin(), sweep_.parameters.end(),
                     assignment.substr(0, assignment.find('='))) > 0)
        throw InputError("--set {}: that parameter is swept", assignment);
    for (const std::vector<std::string>& values : all) {  // a wrong value is an error, not a row
      const JobOptions job = job_for(values);
      make_problem(loaded_.graph, *loaded_.catalog, job.settings);
      sweep_.platform = Machine(*loaded_.catalog, job).platform.title();
    }
    for (const std::vector<std::string>& values : all)
      for (const Policy* policy : policies_)
        for (const std::optional<double>& cap :
             each_or_none(options_.power_caps, policy->manner != Manner::dynamic))
          for (const std::optional<double>& gamma :
               each_or_none(options_.gammas, policy->heeds_gamma))
            sweep_goals({values, policy->name, {.power_cap = cap, .gamma = gamma}}, *policy);
    if (std::none_of(sweep_.points.begin(), sweep_.points.end(),
                     [](const SweepPoint& point) { return point.refusal.empty(); }))
      throw InputError("no point of the sweep can be planned: {}", sweep_.points.front().refusal);
    sweep_.mark_front();
    for (const SweepPoint& point : sweep_.points) sweep_.is_measured &= !point.report.is_modelled;
    return std::move(sweep_);
  }

 private:
  // An option goes to the policies that heed it, and some policy must.
  void refuse_unheeded_options() const {
    const auto require = [this](bool is_given, const std::string& option, const auto& heeds) {
      if (is_given && std::none_of(policies_.begin(), policies_.end(), heeds))
        throw InputError("{}: every policy of this sweep would ignore it", option);
    };
    require(!options_.deadlines.empty(), "--deadline", [this](const Policy* policy) {
      return policy->heeds_deadline && !objectives_of(*policy).empty();
    });
    require(!options_.gammas.empty(), "--gamma",
            [](const Policy* policy) { return policy->heeds_gamma; });
    require(!options_.power_caps.empty(), "--power-cap",
            [](const Policy* policy) { return policy->manner != Manner::dynamic; });
    for (const Objective objective : options_.objectives)
      require(true, fmt::format("--objective {}", name_of(objective)),
              [objective](const Policy* policy) {
                return std::count(policy->objectives.begin(), policy->objectives.end(), objective) >
                       0;
              });
    for (const Policy* policy : policies_)
      if (!options_.measures) require_static_policy(*policy);
  }

  // A policy with one objective always takes part.
  [[nodiscard]] std::vector<Objective> objectives_of(const Policy& policy) const {
    std::vector<Objective> chosen = policy.objectives;
    if (chosen.size() > 1 && !options_.objectives.empty())
      std::erase_if(chosen, [this](Objective one) {
        return std::count(options_.objectives.begin(), options_.objectives.end(), one) == 0;
      });
    return chosen;
  }

  void sweep_goals(SweepPoint point, const Policy& policy) {
    std::optional<double> fastest, slowest;
    const std::vector<Objective> objectives = objectives_of(policy);
    for (const Objective objective : objectives) {
      point.goal.objective = objective;
      if (const SweepPoint& added = add(point, policy); added.refusal.empty()) {
        fastest = std::min(fastest.value_or(INFINITY), added.predicted.seconds);
        slowest = std::max(slowest.value_or(0), added.predicted.seconds);
      }
    }
    if (!policy.heeds_deadline || objectives.empty()) return;
    std::vector<double> deadlines = options_.deadlines;
    for (int step = 1; options_.deadlines.empty() && fastest && slowest &&
                       *slowest > 1.01 * *fastest && step <= automatic_deadlines;
         ++step)
      deadlines.push_back(*fastest *
                          std::pow(*slowest / *fastest, step / (automatic_deadlines + 1.0)));
    const bool has_energy = std::count(objectives.begin(), objectives.end(), Objective::energy) > 0;
    point.goal.objective = has_energy ? Objective::energy : objectives.back();
    for (const double deadline : deadlines) {
      point.goal.deadline = deadline;
      add(point, policy);
    }
  }

  [[nodiscard]] JobOptions job_for(const std::vector<std::string>& values) const {
    JobOptions job = loaded_.job;
    job.is_simulated = !options_.measures;
    for (size_t i = 0; i < values.size(); ++i)
      job.settings.assignments.push_back(sweep_.parameters[i] + "=" + values[i]);
    return job;
  }

  const SweepPoint& add(SweepPoint point, const Policy& policy) {
    progress_(fmt::format("point {}: {}", sweep_.points.size() + 1, policy.name));
    JobOptions options = job_for(point.values);
    options.planning.policy = &policy;
    options.planning.objective = point.goal.objective;
    options.planning.deadline = point.goal.deadline;
    options.planning.power_cap = point.goal.power_cap;
    options.planning.gamma = point.goal.gamma;
    std::optional<PlannedJob> job;
    try {
      job.emplace(loaded_.plan(options));
    } catch (const InputError& error) {
      point.refusal = error.what();
      return sweep_.points.emplace_back(std::move(point));
    }
    point.predicted = job->plan.predicted;
    point.report = options_.measures ? measure(*job)
                                     : predicted_report(job->problem, job->platform, job->plan);
    point.report.events = {};
    return sweep_.points.emplace_back(std::move(point));
  }

  [[nodiscard]] Report measure(const PlannedJob& job) const {
    StartedJob started(job);
    loaded_.fill(started.execution);
    return started.execution.run();
  }

  const SweepOptions& options_;
  const LoadedGraph& loaded_;
  const SweepProgress& progress_;
  std::vector<const Policy*> policies_;
  Sweep sweep_;
};

}  // namespace

void Sweep::mark_front() {
  for (SweepPoint& point : points) {
    const Outcome own = point.outcome();
    point.is_on_front = point.refusal.empty() &&
                        std::none_of(points.begin(), points.end(), [&](const SweepPoint& other) {
                          const Outcome theirs = other.outcome();
                          return other.refusal.empty() && other.values == point.values &&
                                 theirs.seconds <= own.seconds && theirs.joules <= own.joules &&
                                 (theirs.seconds < own.seconds || theirs.joules < own.joules);
                        });
  }
}

Sweep sweep(const SweepOptions& options, const LoadedGraph& loaded, const SweepProgress& progress) {
  return Sweeper(options, loaded, progress).run();
}

}  // namespace taskrun
