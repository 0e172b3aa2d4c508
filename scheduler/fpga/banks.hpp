// Spreads the buffers of a design's kernels over a card's banks, so that their traffic is even.
#pragma once

#include "scheduler/fpga/designer.hpp"

namespace taskrun {

// Fills in the kernels' banks and the design's anchors.
void choose_banks(const Problem& problem, const Plan& plan, int bank_count, Design& design);

}  // namespace taskrun
