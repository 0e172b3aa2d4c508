// Planning for GPUs that other programs may be using.
#pragma once

#include <functional>

#include "scheduler/planner.hpp"

namespace taskrun {

// Asking a GPU for its free memory takes a while, so only those that a plan wants are asked, and
// the plan is made again if it does not fit. A GPU whose `measure` throws RunError is taken: it
// has no memory to give, but still draws its idle power. `notices` then gets the cause.
Decision decide_in_free_memory(Platform platform,
                               const std::function<Decision(const Platform&)>& decide,
                               const std::function<void(DeviceInfo&)>& measure,
                               std::vector<std::string>& notices);

}  // namespace taskrun
