// One account of the runs of all ranks.
#pragma once

#include "reports/summary.hpp"
#include "runtime/ranks/balanced_run.hpp"

namespace taskrun {

// For all ranks, each with its own summary. That of rank 0 then has every rank's devices and
// tracks, and each device's energy once.
void join_summaries(Summary& summary, const std::vector<BalancedRun::Epoch>& epochs,
                    bool with_tracks);

}  // namespace taskrun
