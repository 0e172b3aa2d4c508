// What a search for a placement is given.
#pragma once

#include "scheduler/goal.hpp"
#include "scheduler/placement.hpp"

namespace taskrun {

struct PlacementOptions {
  std::int64_t block_width = 0;  // 0: the planner chooses
  int tiles = 0;                 // 0: the planner chooses
  bool resident = false;
};

struct Brief {
  const Problem& problem;
  const Platform& platform;
  const Goal& goal;
  const PlacementOptions& options;
  const Roster& roster;

  [[nodiscard]] int devices() const { return static_cast<int>(platform.devices.size()); }
  [[nodiscard]] bool is_on_duty(int device) const {
    return platform.devices[device].takes_tasks && roster.lane(device) != Roster::off_duty;
  }

  // Calls visit(variant) for each that may run the task on the device.
  template <class Visit>
  void for_each_variant(const Task& task, int device, const Visit& visit) const {
    if (!task.codelet->computes() && device == 0) visit(0);
    if (!task.codelet->computes() || !is_on_duty(device)) return;
    for (int variant = described_variant; variant < std::ssize(task.codelet->implementations);
         ++variant)
      if (can_run(task, variant, platform.devices[device], problem.precision, goal.tolerance))
        visit(variant);
  }

  [[nodiscard]] bool allows(const Task& task, int device) const {
    bool allowed = false;
    for_each_variant(task, device, [&](int) { allowed = true; });
    return allowed;
  }

  // With one share for each device, and no tilings yet.
  [[nodiscard]] Placement blank_placement() const {
    Placement placement;
    for (int device = 0; device < devices(); ++device) placement.shares.push_back({device});
    placement.share_of_task.assign(problem.tasks.size(), 0);
    placement.streams.assign(platform.devices.size(), false);
    placement.roster = roster;
    placement.resident = options.resident;
    return placement;
  }
};

}  // namespace taskrun
