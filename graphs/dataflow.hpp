#pragma once

#include "graphs/problem.hpp"

namespace taskrun {

// Refuses a read before any write, an output that nothing writes, and a loop that waits for a
// scalar which it never changes. Inputs count as written.
void check_dataflow(const Problem& problem);

// Refuses inputs that the standard case leaves empty. For runs without files.
void check_standard_case(const Problem& problem);

}  // namespace taskrun
