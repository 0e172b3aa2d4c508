// From a problem, a platform and a goal to a plan. Every candidate is simulated, and the best
// stays.
#pragma once

#include <optional>

#include "scheduler/accuracy.hpp"
#include "scheduler/plan.hpp"
#include "scheduler/policy.hpp"

namespace taskrun {

struct PlanningOptions : PlacementOptions {
  const Policy* policy = &builtin_policies().front();
  std::optional<Objective> objective{};  // default: the policy's first
  std::optional<double> deadline{};
  std::optional<double> power_cap{};
  std::optional<double> tolerance{};
  std::optional<double> gamma{};
  bool fuse = true;
  std::optional<std::int64_t> rebalance_every{};  // iterations of an outer loop; 0: never

  // Throws InputError for an option that the policy would ignore.
  [[nodiscard]] Goal goal() const;
};

struct Decision {
  Problem problem;
  Platform platform;  // with the threads that the plan uses
  Plan plan;
  Goal goal{};
  std::string policy{};
  bool is_fused = false;
  std::vector<std::optional<Prediction>> alone{};  // by device: the best plan tried with it alone
  std::vector<int> inexact_sites{};  // the first task of each run that an inexact variant replaces
  Exclusions exclusions{};
  double stated_error = 0;  // the most that adds up along a path
};

// Throws InputError if a task has no device, the data fit nowhere, or the deadline or the cap
// cannot be kept; the last two give the best value that can be had.
Decision decide(Problem problem, const Catalog& catalog, const Platform& platform,
                const PlanningOptions& options);

// The plan of a given placement, and the platform as it staffs it.
std::pair<Plan, Platform> realise(const Problem& problem, const Platform& platform,
                                  Placement placement);

}  // namespace taskrun
