#pragma once

#include "scheduler/plan.hpp"

namespace taskrun {

// Lists the parts that each segment takes on its device, and in host memory before and after.
void list_accesses(const Problem& problem, const Platform& platform, Plan& plan);

}  // namespace taskrun
