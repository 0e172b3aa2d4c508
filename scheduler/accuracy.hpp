// Placement by accuracy. Relative errors add up along each path through the graph, and what an
// inexact task passes on must stay within its tolerance.
#pragma once

#include "scheduler/goal.hpp"
#include "scheduler/placement.hpp"

namespace taskrun {

// By task: why an inexact implementation was left out.
using Exclusions = std::map<int, std::string>;

// Limits each task's error, so that any placement within those limits keeps the tolerances. Where
// not all can be inexact, those that save the most for their error go first. Throws InputError,
// with the tolerance that is needed, if the tasks that have no exact implementation take too much.
Exclusions share_tolerance(Problem& problem, const Catalog& catalog, const Platform& platform,
                           const Goal& goal);

// By the goal's objective: the least cost of the task without an error, or of its stages if it
// replaces some; and the least with an error within its limit. Infinite where there is none.
double exact_cost(const Task& task, const Catalog& catalog, const Platform& platform,
                  Precision precision, const Goal& goal);
double inexact_cost(const Task& task, const Platform& platform, Precision precision,
                    const Goal& goal);

// Gives the largest error that the placement accrues, and lets each task exceed its stated error by
// its share of what is left. Throws InputError if a tolerance is not kept.
double settle_errors(Problem& problem, const Platform& platform, const Placement& placement,
                     std::optional<double> tolerance);

}  // namespace taskrun
