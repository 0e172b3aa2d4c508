#pragma once

#include "graphs/problem.hpp"

namespace taskrun {

// Puts a fused variant in the place of each run of tasks that it can replace: they agree on
// shared ports, parameters and device, and nothing else uses the buffers that pass between them.
void fuse(Problem& problem, const Catalog& catalog);

}  // namespace taskrun
