#pragma once

#include "reports/summary.hpp"

namespace taskrun {

// In the Trace Event Format, which Perfetto opens: the measured run, if any, and the predicted one.
std::string trace_json(const Summary& summary);

}  // namespace taskrun
