// Lets a test or a study see every plan that the process settles on.
#pragma once

#include "scheduler/goal.hpp"
#include "scheduler/plan.hpp"

namespace taskrun {

using Auditor = void (*)(const Problem&, const Platform&, const Plan&, const Goal&);

void set_auditor(Auditor auditor);
void audit(const Problem& problem, const Platform& platform, const Plan& plan, const Goal& goal);

}  // namespace taskrun
