#pragma once

#include "runtime/execution.hpp"

namespace taskrun {

// Throws RunError, naming the output, if one holds a NaN or an infinity, or is an input too and has
// left its range.
void require_sound_outputs(Execution& execution);

}  // namespace taskrun
