// Joins the own-tile tasks of each stage in chains, and finds the temporaries that stay inside
// them.
#pragma once

#include <set>

#include "scheduler/plan.hpp"

namespace taskrun {

// A chain holds a loop only if it cannot be stopped for at most about this long.
constexpr double longest_pass_seconds = 0.5;

// Takes the buffers that only pass through chains out of the stages' uses.
void form_chains(const Problem& problem, const Platform& platform, Plan& plan);

// For one block.
std::int64_t room_bytes(const Problem& problem, const Placement& placement, int buffer);

// The blocks of a chain that have room at one time: one for each thread of a CPU, or a GPU's tile.
std::int64_t blocks_at_once(const Plan& plan, const Chain& chain, const Segment& segment,
                            const DeviceInfo& device);

// The tasks that write one of its rooms, or a buffer that it reads.
std::set<int> feeding_tasks(const Problem& problem, const Chain& chain);

// Against running its tasks one by one over whole buffers.
struct ChainSavings {
  double stored_bytes = 0;   // that its temporaries would take
  double held_bytes = 0;     // that they take, on all its devices
  double traffic_bytes = 0;  // of one pass, that they would cause in memory or over a link
};

ChainSavings savings_of(const Problem& problem, const Platform& platform, const Plan& plan,
                        const Chain& chain);

}  // namespace taskrun
