#pragma once

#include "runtime/execution.hpp"

namespace taskrun {

// Throws RunError, naming the output, if one holds a NaN or an infinity.
void require_finite_outputs(Execution& execution);

}  // namespace taskrun
