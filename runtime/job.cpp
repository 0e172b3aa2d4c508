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

  // Asking a GPU for its free memory takes a while, so only those that a plan wants are asked.
  std::vector<bool> measured(platform.devices.size());
  for (bool settled = false; !settled;) {
    plan = make_plan(problem, platform, place(problem, platform, options.placement));
    settled = true;
    for (int index = 0; index < std::ssize(platform.devices); ++index) {
      DeviceInfo& device = platform.devices[index];
      if (measured[index] || !device.own_memory || !plan.uses_device(index)) continue;
      measured[index] = true;
      measure_free_memory(device);
      settled &= plan.memory_bytes[index] <= device.memory_bytes;
    }
  }
  leave_cores_to_gpus(plan, platform);
}

StartedJob::StartedJob(const PlannedJob& job)
    : engine(open_devices(job)), execution(job.problem, job.platform, job.plan, engine) {}

}  // namespace taskrun
