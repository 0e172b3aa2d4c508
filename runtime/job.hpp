// From a checked graph and the user's choices to a plan, and from a plan to running devices.
#pragma once

#include <memory>

#include "devices/detect.hpp"
#include "runtime/cost_cache.hpp"
#include "runtime/execution.hpp"
#include "runtime/ranks/ranks.hpp"
#include "scheduler/ranks/division.hpp"

namespace taskrun {

// The name of this machine among the platforms.
constexpr std::string_view local_platform = "local";

struct JobOptions {
  ProblemSettings settings{};
  DeviceChoice devices{};
  PlanningOptions planning{};
  std::string platform{};     // a name or a file; default: this machine
  std::string plan{};         // a saved one, in the place of planning
  bool is_simulated = false;  // it will not run, so the platform's devices need not be here
  bool uses_cost_cache = false;
  bool uses_meters = true;
  std::shared_ptr<Ranks> ranks{};  // if there are several, each of which then makes the same calls
};

// The platform that the options name. For a job that runs, those devices must be present.
struct Machine {
  Machine(const Catalog& catalog, const JobOptions& options);

  std::optional<CostCache> cache;  // if the figures are this machine's own
  std::vector<std::string> notices;
  Platform platform;

 private:
  Platform find(const Catalog& catalog, const JobOptions& options, const DeviceChoice& choice);
};

// Making one checks everything, and starts nothing.
struct PlannedJob : Decision {
  PlannedJob(const Graph& graph, const Catalog& catalog, const JobOptions& options);
  // The same job for another division among its ranks, in the memory that the earlier leaves.
  PlannedJob(const PlannedJob& earlier, Division division, const Catalog& catalog,
             const JobOptions& options);

  // Lets the run's times refine the cost cache, if the job uses it and it can be written.
  void learn_from(const Report& report) const;

  Machine machine;
  bool uses_meters;
  std::shared_ptr<Ranks> ranks;
  std::optional<Division> division;
  double planning_seconds = 0;  // with sizing the graph, and asking GPUs for their free memory
};

// The devices, the memory, and a share in StarPU.
struct StartedJob {
  explicit StartedJob(const PlannedJob& job, const Loans& loans = {});

  Engine engine;
  Execution execution;
};

}  // namespace taskrun
