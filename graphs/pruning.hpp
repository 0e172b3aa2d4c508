// Leaves out the tasks, inputs and other buffers that no output depends on.
#pragma once

#include "graphs/problem.hpp"

namespace taskrun {

// A graph without outputs is run for its time, and keeps all its tasks. A task that stays runs in
// every iteration of its loops.
void prune(Problem& problem);

}  // namespace taskrun
