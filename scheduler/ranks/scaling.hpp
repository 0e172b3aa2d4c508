// What the simulator says of a problem on some nodes of a cluster.
#pragma once

#include "scheduler/planner.hpp"

namespace taskrun {

struct ScaledRun : Outcome {
  double exchange_seconds = 0;  // of the slowest rank
  double rank_bytes = 0;        // of host memory, the most that one of them plans
};

// It plans and simulates a few ranks that stand for all: the outer ones, those of the middle node,
// and the one with the most work. Throws InputError if one has no plan.
ScaledRun simulate_ranks(const Problem& problem, const Catalog& catalog, const Platform& node,
                         const PlanningOptions& options, int nodes, int ranks_in_a_node);

}  // namespace taskrun
