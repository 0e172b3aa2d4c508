#include "runtime/job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graphs/dataflow.hpp"
#include "runtime/free_memory.hpp"
#include "runtime/ranks/agreement.hpp"
#include "runtime/stopwatch.hpp"
#include "scheduler/audit.hpp"
#include "scheduler/figures.hpp"
#include "scheduler/plan_file.hpp"
#include "scheduler/platform_file.hpp"

namespace taskrun {
namespace {

// This machine's devices, with the figures that a platform file gives those of the same names.
void describe_by(const Platform& described, Platform& present) {
  for (const DeviceInfo& device : described.devices)  // an emulator is wherever it is described
    if (device.kind == DeviceKind::optical) present.attach(device, described.links[device.link]);
  const std::vector<std::string> names = names_of(present.devices);
  std::vector<bool> is_described(names.size());
  present.name = described.name;
  present.split_margin = described.split_margin;
  present.split_margin_seconds = described.split_margin_seconds;
  for (int index = 0; index < std::ssize(described.devices); ++index) {
    const DeviceInfo& device = described.devices[index];
    const auto here =
        static_cast<int>(std::find(names.begin(), names.end(), device.name) - names.begin());
    if (here == std::ssize(names) && !device.takes_tasks) continue;
    if (here == std::ssize(names))
      throw InputError(
          "{} has {}, but this machine has only {}; 'taskrun simulate' needs no devices",
          described.title(), device.name, fmt::join(names, ", "));
    take_figures(described, index, present, here);
    is_described[here] = device.takes_tasks;
    present.devices[here].memory_bytes =
        std::min(present.devices[here].memory_bytes, device.memory_bytes);
  }
  for (size_t index = 0; index < names.size(); ++index)
    present.devices[index].takes_tasks &= is_described[index];
}

void limit_threads(int threads, Platform& platform) {
  for (DeviceInfo& device : platform.devices) {
    if (device.own_memory || !device.takes_tasks) continue;
    device.takes_tasks &= threads > 0;
    if (threads > 0 && threads < device.threads) set_threads(device, threads);
    threads -= device.threads;
  }
}

void require_kernels(const Decision& decision) {
  const Problem& problem = decision.problem;
  problem.for_each_task(problem.steps, [&](int index, double) {
    const Task& task = problem.tasks[index];
    for (const int device : decision.plan.placement.devices_of(index))
      if (decision.plan.placement.variant(problem, index, device,
                                          decision.platform.devices[device]) == described_variant)
        refuse(task.place, "{} has a curve for {}, but no implementation; it can only be simulated",
               task.codelet->name, decision.platform.devices[device].name);
  });
}

Problem problem_of(const Graph& graph, const Catalog& catalog, const JobOptions& options) {
  Problem problem = make_problem(graph, catalog, options.settings);
  if (problem.is_hosted)
    problem.standard_case.clear();  // it fills the host's arrays from a problem of its own
  else if (options.settings.inputs == nullptr && !options.is_simulated)
    check_standard_case(problem);
  return problem;
}

Decision decide_job(const Graph& graph, const Catalog& catalog, const JobOptions& options,
                    Machine& machine) {
  const auto decide_on = [&](const Platform& platform) {
    Problem problem = problem_of(graph, catalog, options);
    return options.plan.empty() ? decide(std::move(problem), catalog, platform, options.planning)
                                : open_plan(options.plan, std::move(problem), catalog, platform);
  };
  if (options.is_simulated) return decide_on(machine.platform);
  return decide_in_free_memory(machine.platform, decide_on, measure_free_memory, machine.notices);
}

void decide_own_part(PlannedJob& job, const Catalog& catalog, const JobOptions& options) {
  static_cast<Decision&>(job) = decide_in_free_memory(
      job.machine.platform,
      [&](const Platform& platform) {
        return decide_for_rank(job.division.value(), job.ranks->own(), catalog, platform,
                               options.planning);
      },
      measure_free_memory, job.machine.notices);
}

// Counts of loops and the machine's figures may have changed since the plan was saved.
void drop_broken_promises(const std::string& file, PlannedJob& job) {
  std::vector<std::string>& notices = job.machine.notices;
  Goal& goal = job.goal;
  if (goal.deadline && goal.is_late(job.plan.predicted)) {
    notices.push_back(
        fmt::format("{} was made for a deadline of {} s, but should now take {:.4g} s", file,
                    *goal.deadline, job.plan.predicted.seconds));
    goal.deadline.reset();
  }
  if (!goal.power_cap) return;
  const double watts =
      peak_watts(job.platform, predicted_report(job.problem, job.platform, job.plan).events);
  if (watts > *goal.power_cap * (1 + 1e-9))
    throw InputError(
        "{}: the plan was made for a cap of {} W, but would now draw {:.4g} W; plan again, or "
        "remove its power_cap",
        file, *goal.power_cap, watts);
}

std::vector<std::unique_ptr<Device>> open_devices(const PlannedJob& job) {
  std::vector<std::unique_ptr<Device>> devices(job.platform.devices.size());
  for (int index = 0; index < std::ssize(devices); ++index)
    if (index == 0 || job.plan.needs_device(index))
      devices[index] = open_device(job.platform.devices[index], job.platform.devices.front());
  return devices;
}

// Nothing for a host's job that has nothing to schedule or move.
std::optional<StarpuNeeds> starpu_needs_of(const PlannedJob& job) {
  const std::vector<Storage>& storage = job.plan.storage;
  StarpuNeeds needs{.is_hosted = job.problem.is_hosted, .ranks = job.ranks.get()};
  if (needs.is_hosted && !job.ranks && lone_device_of(job.problem, job.plan) >= 0 &&
      std::none_of(storage.begin(), storage.end(), std::mem_fn(&Storage::travels)))
    return std::nullopt;
  // Without --gamma, time alone counts; StarPU's own default would weigh energy.
  if (job.plan.placement.manner == Manner::dynamic)
    needs.policy = {job.policy, job.goal.gamma.value_or(0)};
  for (int index = 0; (needs.is_hosted || job.ranks) && index < std::ssize(job.platform.devices);
       ++index)
    if (const DeviceInfo& device = job.platform.devices[index];
        device.kind == DeviceKind::cuda && device.takes_tasks && device.memory_bytes > 0 &&
        !job.plan.needs_device(index))
      needs.spare_ordinals.push_back(device.ordinal);
  return needs;
}

}  // namespace

Machine::Machine(const Catalog& catalog, const JobOptions& options) {
  const auto detect = std::bind_front(&Machine::find, this, std::cref(catalog), std::cref(options));
  platform = options.ranks ? detect_for_rank(*options.ranks, options.devices, detect)
                           : detect(options.devices);
}

Platform Machine::find(const Catalog& catalog, const JobOptions& options,
                       const DeviceChoice& choice) {
  if (options.platform.empty() ||
      strcasecmp(options.platform.c_str(), local_platform.data()) == 0) {
    Platform present = detect_platform(choice);
    return options.uses_cost_cache ? cache.emplace(present, catalog).load(notices) : present;
  }
  Platform described = open_platform(options.platform, catalog);
  choose_devices(choice, described);
  if (options.is_simulated) {
    if (choice.threads > 0) limit_threads(choice.threads, described);
    return described;
  }
  DeviceChoice every = choice;
  every.names = {"cuda"};
  if (choice.asks_for_fpga()) every.names.emplace_back("fpga");
  Platform present = detect_all(every);
  describe_by(described, present);
  return present;
}

PlannedJob::PlannedJob(const PlannedJob& earlier, Division division, const Catalog& catalog,
                       const JobOptions& options)
    : machine(earlier.machine),
      uses_meters(false),
      ranks(earlier.ranks),
      division(std::move(division)),
      planning_seconds(earlier.planning_seconds) {
  const std::int64_t all = machine.platform.host_bytes;
  machine.platform.host_bytes -= earlier.plan.memory_bytes[host_memory];
  decide_own_part(*this, catalog, options);
  machine.platform.host_bytes = all;
}

PlannedJob::PlannedJob(const Graph& graph, const Catalog& catalog, const JobOptions& options)
    : machine(catalog, options), uses_meters(options.uses_meters), ranks(options.ranks) {
  if (ranks && !options.plan.empty()) throw InputError("--plan: a saved plan is for one process");
  planning_seconds = seconds_of([&] {
    if (ranks) {
      division = agree_on_division(*ranks, problem_of(graph, catalog, options), catalog,
                                   machine.platform, options.planning);
      decide_own_part(*this, catalog, options);
    } else {
      static_cast<Decision&>(*this) = decide_job(graph, catalog, options, machine);
    }
  });
  if (!options.is_simulated && !options.platform.empty()) require_kernels(*this);
  if (options.plan.empty()) return;
  drop_broken_promises(options.plan, *this);
  audit(problem, platform, plan, goal);
}

void PlannedJob::learn_from(const Report& report) const {
  if (!machine.cache || report.is_modelled || ranks) return;
  for (int index = 0; index < std::ssize(platform.devices); ++index) {
    const auto is_it = [&](const DeviceReport& used) {
      return used.device.name == platform.devices[index].name;
    };
    const auto used = std::find_if(report.devices.begin(), report.devices.end(), is_it);
    if (used == report.devices.end()) continue;
    const std::vector<Refinement> seen = observe(*this, index, used->busy_seconds);
    if (seen.empty()) continue;
    try {
      machine.cache->update(index,
                            [&](Platform& stored) { return refine(stored.devices[index], seen); });
    } catch (const RunError&) {  // as with a read-only home; the run's results stand
    }
  }
}

StartedJob::StartedJob(const PlannedJob& job, const Loans& loans)
    : engine(open_devices(job), starpu_needs_of(job)),
      execution(job.problem, job.platform, job.plan, engine, job.uses_meters, loans) {
  if (job.problem.is_hosted) engine.host_cpu().serve_a_host();
}

}  // namespace taskrun
