// What ranks settle before each plans its own part.
#pragma once

#include "devices/detect.hpp"
#include "runtime/ranks/ranks.hpp"
#include "scheduler/ranks/division.hpp"

namespace taskrun {

// Ranks of one node that may use the same CPUs, or see the same cards, share those out.
Platform detect_for_rank(Ranks& ranks, DeviceChoice choice,
                         const std::function<Platform(const DeviceChoice&)>& detect);

// Throws InputError if the ranks have different problems.
Division agree_on_division(Ranks& ranks, const Problem& problem, const Catalog& catalog,
                           const Platform& platform, const PlanningOptions& options);

}  // namespace taskrun
