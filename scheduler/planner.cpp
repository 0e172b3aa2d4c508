#include "scheduler/planner.hpp"

#include <fmt/format.h>

#include <deque>
#include <set>

#include "graphs/quantities.hpp"
#include "scheduler/arrange.hpp"
#include "scheduler/audit.hpp"
#include "scheduler/fusion.hpp"
#include "scheduler/inexact_form.hpp"
#include "scheduler/policies/list_scheduling.hpp"
#include "scheduler/power.hpp"
#include "scheduler/team_search.hpp"

namespace taskrun {
namespace {

constexpr size_t most_tiled_nodes = 512;
// With tasks this much shorter than a segment's overhead, no DAG of segments can win.
constexpr double least_task_share_of_overhead = 0.1;

[[noreturn]] void refuse_task(const Task& task, const Brief& brief, const Catalog& catalog) {
  std::vector<std::string> offered;
  bool pin_found = false;
  bool is_all_optical = true;
  for (const DeviceInfo& device : brief.platform.devices) {
    if (!device.takes_tasks) continue;
    offered.push_back(device.name);
    if (!device.matches(task.device)) continue;
    pin_found = true;
    is_all_optical &= device.kind == DeviceKind::optical;
  }
  if (offered.empty())
    throw InputError("none of the chosen devices of {} takes tasks", brief.platform.title());
  const std::string names = fmt::format("{}", fmt::join(offered, ", "));
  if (!pin_found && !task.device.empty())
    refuse(task.place, "the task is pinned to '{}', but this run has only {}", task.device, names);
  const std::string& where = task.device.empty() ? names : task.device;
  if (task.circuit && !task.circuit->obstacle.empty())
    refuse(task.place, "{} cannot be a kernel for {}: {}", task.codelet->name, where,
           task.circuit->obstacle);
  if (const std::string obstacle = optical_obstacle(task); !obstacle.empty())
    refuse(task.place, "{}", obstacle);
  if (is_all_optical)
    refuse(task.place, "{} has no optical form, since {}; {}", task.codelet->name,
           why_not_optical(*task.codelet, catalog),
           task.device.empty() ? "add cpu to --devices" : "remove its pin");
  refuse(task.place, "{} has no implementation for {}{}", task.codelet->name, where,
         brief.platform.name.empty()
             ? ""
             : fmt::format(", and no curve in {} precision", name_of(brief.problem.precision)));
}

void require_residence(const Problem& problem, const Platform& platform, const Plan& plan) {
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    for (int memory = 0; memory < std::ssize(platform.devices); ++memory)
      if (const Buffer& declared = problem.buffers[buffer];
          (declared.is_input || declared.is_output) &&
          plan.storage[buffer].slabs[memory].slot_blocks > 0)
        throw InputError(
            "--resident: {} does not fit in the {} of {}, so buffer '{}' would have to stream; "
            "leave the option out, or make the problem smaller",
            problem.files.front()->name(),
            bytes_text(static_cast<double>(platform.devices[memory].memory_bytes)),
            platform.devices[memory].name, declared.name);
}

// The first CPU writes outputs under any plan.
bool joins_devices(const Problem& problem, const Placement& placement) {
  std::set<int> devices;
  problem.for_each_task(problem.steps, [&](int task, double) {
    if (problem.tasks[task].codelet->computes())
      devices.insert(placement.devices_of(task).begin(), placement.devices_of(task).end());
  });
  return devices.size() > 1;
}

// Only a measurement can show that the stages beat their fused variant. An FPGA's kernels must not
// change with the sizes.
bool has_measured_stages(const Problem& staged, const Problem& fused, const Platform& platform) {
  for (size_t index = staged.tasks.size(); index < fused.tasks.size(); ++index)
    for (const DeviceInfo& device : platform.devices)
      for (const Curve& curve : device.curves)
        if (device.takes_tasks && device.kind != DeviceKind::fpga &&
            curve.codelet == fused.tasks[index].codelet->replaces.front())
          return true;
  return false;
}

int busiest_device(const Prediction& predicted) {
  const auto works_less = [](const DeviceTotals& a, const DeviceTotals& b) {
    return a.busy_seconds < b.busy_seconds;
  };
  return static_cast<int>(
      std::max_element(predicted.devices.begin(), predicted.devices.end(), works_less) -
      predicted.devices.begin());
}

// In HEFT's order, with all that it can run on one device. Others would be a bet on their
// estimates.
std::vector<Schedule> listed_on(int device, const Workload& workload, const Goal& /*goal*/) {
  const auto on_device = [&](Choice choice, const Forecast& forecast) {
    const bool is_there = workload.nodes[choice.node].options[choice.option].device == device;
    return is_there ? -1 / (1 + forecast.delivered) : forecast.delivered;
  };
  return {list_schedule(workload, by_priority(workload, upward_ranks(workload)), true, on_device)};
}

class Planner {
 public:
  Planner(const Platform& platform, const PlanningOptions& options, const Goal& goal,
          const Catalog& catalog)
      : catalog_(catalog),
        platform_(platform),
        options_(options),
        policy_(*options.policy),
        goal_(goal),
        alone_(platform.devices.size()) {}

  // The problem must outlive the planner. Gives whether it is the best so far.
  bool consider(const Problem& problem) {
    try {
      // The fastest plan tells whether the deadline can be met, in the same way for any deadline.
      if (goal_.deadline) search(problem, {Objective::time, {}, goal_.power_cap, goal_.tolerance});
      // A search for another objective may come upon a faster one.
      if (goal_.deadline && best_ && goal_.is_late(best_->plan.predicted))
        for (const Objective other : policy_.objectives)
          if (other != Objective::time)
            search(problem, {other, {}, goal_.power_cap, goal_.tolerance});
      if (!goal_.deadline ||
          (goal_.objective != Objective::time && best_ && !goal_.is_late(best_->plan.predicted)))
        search(problem, goal_);
    } catch (const InputError&) {
      if (!fault_) fault_ = std::current_exception();
    }
    return best_ && best_->problem == &problem;
  }

  Decision finish(Problem&& problem, bool is_fused) && {
    if (!best_ && fault_) std::rethrow_exception(fault_);
    if (!best_)
      throw InputError(
          "the policy '{}' proposes no plan, or none that the devices' memories hold; a buffer "
          "that passes between segments keeps its room for the whole run",
          policy_.name);
    if (const double seconds = best_->plan.predicted.seconds; goal_.is_late(best_->plan.predicted))
      throw InputError(
          "--deadline {}: {} cannot meet that{}; the shortest time that was found is {:.4g} s",
          goal_.deadline.value_or(0), platform_.title(),
          goal_.power_cap ? " under the power cap" : "", seconds * 1.0005);
    return {
        std::move(problem), std::move(best_->platform), std::move(best_->plan), goal_, policy_.name,
        is_fused,           std::move(alone_)};
  }

 private:
  struct Candidate {
    const Problem* problem;
    Plan plan;
    Platform platform;
    Outcome judged;
  };

  void search(const Problem& problem, const Goal& goal) {
    const Usage usage(problem);
    const Roster everyone;
    const Brief unlimited{problem, platform_, goal, options_, everyone};
    for (const auto& entry : usage.tasks) {
      const Task& task = problem.tasks[entry.first];
      int device = 0;
      while (device < unlimited.devices() && !unlimited.allows(task, device)) ++device;
      if (device == unlimited.devices()) refuse_task(task, unlimited, catalog_);
    }
    for (const Roster& roster : rosters_for(unlimited, usage)) {
      const Brief brief{problem, platform_, goal, options_, roster};
      if (policy_.tries_teams)
        try_teams(brief, usage,
                  [&](Placement placement) { return attempt(problem, std::move(placement)); });
      if (policy_.tries_teams && !dag_could_win(brief, usage)) continue;
      // Where one device is best for all, a list scheduler can still hide transfers behind tasks.
      const bool is_settled =
          policy_.tries_teams && best_ && usage.tasks.size() > 1 && teams_suffice(brief, usage);
      if (!is_settled)
        try_schedules(brief, usage, policy_.propose);
      else if (leaves_devices_waiting(best_->plan.predicted))
        try_schedules(brief, usage,
                      std::bind_front(listed_on, busiest_device(best_->plan.predicted)));
    }
  }

  [[nodiscard]] bool leaves_devices_waiting(const Prediction& predicted) const {
    return std::all_of(predicted.devices.begin(), predicted.devices.end(),
                       [&](const DeviceTotals& device) {
                         return (1 + platform_.split_margin) * device.busy_seconds +
                                    platform_.split_margin_seconds <
                                predicted.seconds;
                       });
  }

  [[nodiscard]] bool dag_could_win(const Brief& brief, const Usage& usage) const {
    bool has_choice = brief.goal.deadline.has_value();  // one CPU alone has none of order or place
    for (int device = 1; device < brief.devices(); ++device) has_choice |= brief.is_on_duty(device);
    return has_choice &&
           (!best_ || best_->plan.predicted.seconds >
                          least_task_share_of_overhead * platform_.devices.front().segment_seconds *
                              static_cast<double>(usage.tasks.size()));
  }

  void try_schedules(const Brief& given, const Usage& usage,
                     const decltype(Policy::propose)& propose) {
    std::vector<bool> on_duty(given.devices());
    // A card, if there is one: it loses the most at a width that it dislikes.
    int widest_device = 0;
    for (int device = given.devices() - 1; device >= 0; --device) {
      on_duty[device] = given.is_on_duty(device);
      if (on_duty[device] && platform_.devices[device].own_memory) widest_device = device;
    }
    const Platform platform = staffed(platform_, given.roster, on_duty);
    const Brief brief{given.problem, platform, given.goal, options_, given.roster};
    int last_size = -1;
    for (const int tiles :
         options_.tiles > 0 ? std::vector{options_.tiles} : std::vector{1, 4, 16}) {
      const bool is_extra = options_.tiles == 0 && tiles > 1;
      if (is_extra &&
          (usage.tasks.size() * tiles > most_tiled_nodes || policy_.manner == Manner::round_trips))
        return;
      Placement cut = brief.blank_placement();
      for (int dimension = 0; dimension < std::ssize(brief.problem.dimensions); ++dimension) {
        const auto worthwhile =
            static_cast<std::int64_t>(usage.bytes_along[dimension] / smallest_tile_bytes);
        cut.tilings.push_back(Tiling::even(
            brief.problem, dimension, usage.block_width(brief, dimension, widest_device),
            is_extra ? std::clamp<std::int64_t>(worthwhile, 1, tiles) : tiles));
      }
      const Workload workload = make_workload(brief, cut);
      if (std::exchange(last_size, workload.size()) == workload.size()) return;
      if (policy_.most_nodes > 0 && workload.size() > policy_.most_nodes) {
        if (is_extra) return;
        throw InputError("the policy '{}' takes up to {} tasks or tiles, and this graph has {}",
                         policy_.name, policy_.most_nodes, workload.size());
      }
      for (const Schedule& schedule :
           workload.nodes.empty() ? std::vector<Schedule>(1) : propose(workload, brief.goal))
        if (!schedule.empty() || workload.nodes.empty())
          attempt(brief.problem, arrange(workload, schedule, policy_, brief.problem, cut));
    }
  }

  std::optional<Prediction> attempt(const Problem& problem, Placement placement) {
    try {
      auto [plan, platform] = realise(problem, platform_, std::move(placement));
      if (options_.resident) require_residence(problem, platform, plan);
      Prediction predicted = plan.predicted;
      note_if_alone(predicted);
      const Outcome judged = with_margin(problem, plan);
      if (!best_ || wins(predicted, judged))
        best_ = {&problem, std::move(plan), std::move(platform), judged};
      return predicted;
    } catch (const InputError& error) {
      if (!fault_)
        fault_ = std::make_exception_ptr(InputError(
            "{}{}", error.what(),
            goal_.power_cap ? "; the power cap may be keeping other devices off duty" : ""));
      return std::nullopt;
    }
  }

  [[nodiscard]] Outcome with_margin(const Problem& problem, const Plan& plan) const {
    const Outcome& predicted = plan.predicted;
    if (!policy_.tries_teams || !joins_devices(problem, plan.placement)) return predicted;
    if (goal_.objective == Objective::energy)
      return {predicted.seconds, predicted.joules * (1 + platform_.split_margin)};
    return {predicted.seconds * (1 + platform_.split_margin) + platform_.split_margin_seconds,
            predicted.joules};
  }

  [[nodiscard]] bool wins(const Outcome& predicted, const Outcome& judged) const {
    if (goal_.is_late(predicted) || goal_.is_late(best_->plan.predicted))
      return goal_.prefers(predicted, best_->plan.predicted);
    return Goal{goal_.objective}.prefers(judged, best_->judged);
  }

  void note_if_alone(const Prediction& predicted) {
    const auto works = [](const DeviceTotals& device) { return device.busy_seconds > 0; };
    const std::vector<DeviceTotals>& devices = predicted.devices;
    if (std::count_if(devices.begin(), devices.end(), works) != 1) return;
    std::optional<Prediction>& known =
        alone_[std::find_if(devices.begin(), devices.end(), works) - devices.begin()];
    if (!known || goal_.prefers(predicted, *known)) known = predicted;
  }

  const Catalog& catalog_;
  const Platform& platform_;
  const PlanningOptions& options_;
  const Policy& policy_;
  Goal goal_;
  std::optional<Candidate> best_;
  std::vector<std::optional<Prediction>> alone_;
  std::exception_ptr fault_;  // the first
};

}  // namespace

Goal PlanningOptions::goal() const {
  const auto refuse_if = [this](bool is_ignored, std::string_view option) {
    if (is_ignored) throw InputError("{}: the policy '{}' would ignore it", option, policy->name);
  };
  const Objective wanted = objective.value_or(policy->objectives.front());
  refuse_if(std::count(policy->objectives.begin(), policy->objectives.end(), wanted) == 0,
            fmt::format("--objective {}", name_of(wanted)));
  refuse_if(deadline && !policy->heeds_deadline, "--deadline");
  refuse_if(gamma && !policy->heeds_gamma, "--gamma");
  refuse_if(power_cap && policy->manner == Manner::dynamic, "--power-cap");
  refuse_if(
      resident && (policy->manner == Manner::dynamic || policy->manner == Manner::round_trips),
      "--resident");
  return {wanted, deadline, power_cap, tolerance, gamma};
}

Decision decide(Problem problem, const Catalog& catalog, const Platform& platform,
                const PlanningOptions& options) {
  for (const DeviceKind kind : {DeviceKind::fpga, DeviceKind::optical})
    if (options.policy->manner == Manner::dynamic && platform.offers(kind))
      throw InputError("--policy {}: StarPU's own policies know no {}; leave it out of --devices",
                       options.policy->name, kind == DeviceKind::fpga ? "FPGA" : "optical device");
  const Goal goal = options.goal();
  Planner planner(platform, options, goal, catalog);
  OpticalAssessor assessor(platform);
  InexactForm inexact =
      options.fuse ? inexact_form(problem, catalog, platform, goal, assessor) : InexactForm();

  struct Form {
    Problem problem;
    bool is_fused, is_inexact;
    Exclusions exclusions{};
  };
  std::deque<Form> forms;
  Form* best = nullptr;
  const auto consider = [&](Form given) {
    Form& form = forms.emplace_back(std::move(given));
    form.problem.add_circuits(platform);
    assessor.add_options(form.problem);
    form.exclusions = share_tolerance(form.problem, catalog, platform, goal);
    if (planner.consider(form.problem)) best = &form;
    return best == &form;
  };
  const auto consider_both = [&](Problem staged, bool is_inexact) {
    std::optional<Problem> fused = options.fuse ? fused_form(staged, catalog) : std::nullopt;
    if (!fused || !consider({std::move(*fused), true, is_inexact}) ||
        has_measured_stages(staged, best->problem, platform) ||
        loses_a_gpu(staged, best->problem, platform))
      consider({std::move(staged), false, is_inexact});
  };
  if (inexact.problem) consider_both(std::move(*inexact.problem), true);
  if (!inexact.is_forced) consider_both(std::move(problem), false);

  Form& chosen = best != nullptr ? *best : forms.back();
  Decision decision = std::move(planner).finish(std::move(chosen.problem), chosen.is_fused);
  if (chosen.is_inexact) decision.inexact_sites = std::move(inexact.sites);
  decision.exclusions = std::move(chosen.exclusions);
  decision.exclusions.merge(inexact.exclusions);
  decision.stated_error =
      settle_errors(decision.problem, decision.platform, decision.plan.placement, goal.tolerance);
  audit(decision.problem, decision.platform, decision.plan, decision.goal);
  return decision;
}

std::pair<Plan, Platform> realise(const Problem& problem, const Platform& platform,
                                  Placement placement) {
  std::vector<bool> in_use(platform.devices.size());
  problem.for_each_task(problem.steps, [&](int task, double) {
    for (const int device : placement.devices_of(task)) in_use[device] = true;
  });
  for (const auto& entry : placement.variants) in_use[entry.first.second] = true;
  Platform working = staffed(platform, placement.roster, in_use);
  Plan plan = make_plan(problem, working, std::move(placement));
  return {std::move(plan), std::move(working)};
}

}  // namespace taskrun
