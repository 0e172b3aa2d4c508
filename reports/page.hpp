#pragma once

#include "reports/summary.hpp"

namespace taskrun {

// One HTML file, with no script and nothing to fetch.
std::string report_page(const Summary& summary);

}  // namespace taskrun
