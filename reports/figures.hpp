// The pictures of the HTML report, each as SVG. Devices keep their colours through all of them.
#pragma once

#include "reports/summary.hpp"

namespace taskrun {

std::string graph_figure(const Summary& summary);
// Of the run or of the prediction, on a time axis that fits both.
std::string timeline_figure(const Summary& summary, const Report& report);
std::string power_figure(const Summary& summary);
// Empty if no task declares any flops.
std::string roofline_figure(const Summary& summary);

}  // namespace taskrun
