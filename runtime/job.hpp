// From a checked graph and the user's choices to a plan, and from a plan to running devices.
#pragma once

#include <memory>

#include "devices/detect.hpp"
#include "runtime/execution.hpp"

namespace taskrun {

struct JobOptions {
  ProblemSettings settings{};
  DeviceChoice devices{};
  PlacementOptions placement{};
  bool fuse = true;
};

// Making one checks everything, and starts nothing.
struct PlannedJob {
  PlannedJob(const Graph& graph, const Catalog& catalog, const JobOptions& options);

  Problem problem;
  Platform platform;
  Plan plan;
};

// StarPU, the devices and the memory. A process has one at a time.
struct StartedJob {
  explicit StartedJob(const PlannedJob& job);

  Engine engine;
  Execution execution;
};

}  // namespace taskrun
