#include "runtime/job.hpp"

#include <algorithm>

#include "graphs/dataflow.hpp"
#include "scheduler/fusion.hpp"

namespace taskrun {
namespace {

std::vector<std::unique_ptr<Device>> open_devices(const PlannedJob& job) {
  std::vector<std::unique_ptr<Device>> devices(job.platform.devices.size());
  for (int index = 0; index < std::ssize(devices); ++index)
    if (index == 0 || job.plan.uses_device(index))
      devices[index] = open_device(job.platform.devices[index]);
  return devices;
}

// Asking a GPU for its free memory takes a while, so only those that a plan wants are asked.
Plan plan_in_free_memory(const Problem& problem, Platform& platform,
                         const PlacementOptions& options) {
  std::vector<bool> measured(platform.devices.size());
  while (true) {
    Plan plan = make_plan(problem, platform, place(problem, platform, options));
    bool fits = true;
    for (int index = 0; index < std::ssize(platform.devices); ++index) {
      DeviceInfo& device = platform.devices[index];
      if (measured[index] || !device.own_memory || !plan.uses_device(index)) continue;
      measured[index] = true;
      measure_free_memory(device);
      fits &= plan.memory_bytes[index] <= device.memory_bytes;
    }
    if (fits) return plan;
  }
}

// False if the user's choice of devices, or the graph, rules it out.
bool retreat_to_cpus(const Problem& problem, Platform& platform, const PlacementOptions& options,
                     Plan& plan) {
  for (DeviceInfo& device : platform.devices) device.takes_tasks &= !device.own_memory;
  if (!platform.devices.front().takes_tasks) return false;
  try {
    plan = make_plan(problem, platform, place(problem, platform, options));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// StarPU's CUDA worker polls while its GPU is busy, so it gets a core of its own.
void leave_cores_to_gpus(const Plan& plan, Platform& platform) {
  DeviceInfo& cpu = platform.devices.front();
  int free_cores = static_cast<int>(cpu.cpus.size());
  for (int index = 0; index < std::ssize(platform.devices); ++index)
    if (platform.devices[index].kind == DeviceKind::cuda && plan.uses_device(index)) --free_cores;
  if (plan.uses_device(0)) cpu.threads = std::clamp(free_cores, 1, cpu.threads);
}

}  // namespace

PlannedJob::PlannedJob(const Graph& graph, const Catalog& catalog, const JobOptions& options)
    : problem(make_problem(graph, catalog, options.settings)),
      platform(detect_platform(options.devices)) {
  if (options.settings.inputs == nullptr) check_standard_case(problem);
  if (options.fuse) fuse(problem, catalog);

  try {
    plan = plan_in_free_memory(problem, platform, options.placement);
  } catch (const std::runtime_error&) {  // a GPU may be too small, or taken
    if (!retreat_to_cpus(problem, platform, options.placement, plan)) throw;
  }
  leave_cores_to_gpus(plan, platform);
}

StartedJob::StartedJob(const PlannedJob& job)
    : engine(open_devices(job)), execution(job.problem, job.platform, job.plan, engine) {}

}  // namespace taskrun
