#include "runtime/optical_account.hpp"

#include "scheduler/optical_model.hpp"

namespace taskrun {

std::vector<OpticalAccount> optical_accounts(const Problem& problem, const Platform& platform,
                                             const Plan& plan) {
  std::map<std::pair<int, int>, OpticalAccount> accounts;
  for (const Stage& stage : plan.stages) {
    for (const Segment& segment : stage.segments) {
      const DeviceInfo& device = platform.devices[segment.device];
      if (device.kind != DeviceKind::optical) continue;
      problem.for_each_task(stage.steps, [&](int index, double) {
        const Task& task = problem.tasks[index];
        const int variant = plan.placement.variant(problem, index, segment.device, device);
        const OpticalOption* const option = optical_option(task, variant, device);
        if (option == nullptr) return;
        const OpticalLaunch launch(
            *option,
            plan.placement.tiling(task.dimension).portion(problem.precision, segment.tile).share);
        const OpticalAccount blank{
            index,         segment.device,    std::string(variant_name(task, variant)),
            option->tiles, option->advantage, option->error};
        OpticalAccount& account =
            accounts.try_emplace({index, segment.device}, blank).first->second;
        account.frames += option->runs * launch.frames;
        account.calibration_frames += option->runs * launch.calibration_frames;
        account.filter_bytes += option->runs * launch.filter_bytes;
      });
    }
  }
  std::vector<OpticalAccount> all;
  all.reserve(accounts.size());
  for (auto& entry : accounts) all.push_back(std::move(entry.second));
  return all;
}

}  // namespace taskrun
