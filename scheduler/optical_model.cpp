#include "scheduler/optical_model.hpp"

#include <fmt/format.h>

#include <cmath>

namespace taskrun {

void OpticalAssessor::add_options(Problem& problem) {
  if (!platform_.offers(DeviceKind::optical)) return;
  problem.for_each_task(problem.steps, [&](int index, double times) {
    Task& task = problem.tasks[index];
    task.optical.clear();
    const std::vector<Implementation>& implementations = task.codelet->implementations;
    for (const DeviceInfo& device : platform_.devices) {
      for (const Implementation& implementation : implementations) {
        if (!implementation.assess || device.kind != implementation.kind || !device.takes_tasks ||
            !device.matches(task.device))
          continue;
        const std::vector<Extent> extents = problem.extents(task);
        std::vector<double> numbers = task.arguments;
        for (const Extent extent : extents)
          numbers.insert(numbers.end(),
                         {static_cast<double>(extent.rows), static_cast<double>(extent.points)});
        const auto [known, is_new] =
            known_.try_emplace({&implementation, &device, std::move(numbers)});
        if (is_new)
          known->second =
              implementation.assess({task.arguments, extents, problem.precision}, device.optics);
        const OpticalWork& work = known->second;
        const Optics& optics = device.optics;
        task.optical.push_back(
            {work, device.name, static_cast<int>(&implementation - implementations.data()),
             static_cast<double>(extents.front().points), times,
             work.changes_filter ? std::min(optics.input_hertz, optics.filter_hertz)
                                 : optics.input_hertz,
             platform_.links[device.link].rate_in,
             work.is_filter_data ? 0 : std::min(work.filter_bytes, optics.filter_cache_bytes)});
      }
    }
  });
}

const OpticalOption* optical_option(const Task& task, int variant, const DeviceInfo& device) {
  for (const OpticalOption& option : task.optical)
    if (option.variant == variant && option.device == device.name) return &option;
  return nullptr;
}

std::string optical_obstacle(const Task& task) {
  std::vector<std::string> causes;
  for (const OpticalOption& option : task.optical)
    if (!option.obstacle.empty())
      causes.push_back(fmt::format("{} ({}) cannot run {}: {}", option.device,
                                   task.codelet->implementations[option.variant].variant,
                                   task.codelet->name, option.obstacle));
  return fmt::format("{}", fmt::join(causes, "; "));
}

std::string why_not_optical(const Codelet& codelet, const Catalog& catalog) {
  for (const auto& [name, other] : catalog)
    if (other.implementation(DeviceKind::optical) != nullptr &&
        std::count(other.replaces.begin(), other.replaces.end(), codelet.name) > 0)
      return "light does it only as a stage of " + name +
             ", which --no-fusion or another use of its result rules out";
  return "it is no linear transform of the kind that lenses do";
}

// What is spent once in a run is spread over its launches.
OpticalLaunch::OpticalLaunch(const OpticalOption& option, double share)
    : frames(option.frames * std::ceil(option.fields * share / option.tiles - 1e-9)),
      calibration_frames(option.calibration_frames *
                         (option.is_filter_data ? 1 : share / option.runs)),
      filter_bytes(option.filter_bytes - option.cached_bytes * (1 - share / option.runs)),
      seconds((frames + calibration_frames) / option.hertz + filter_bytes / option.link_rate) {}

}  // namespace taskrun
