// The points of `taskrun pareto`, as a table, CSV and a plot.
#pragma once

#include "reports/table.hpp"
#include "runtime/sweeper.hpp"

namespace taskrun {

void print_sweep(const Sweep& sweep);
// The first has the names of the columns.
Rows sweep_rows(const Sweep& sweep);
std::string sweep_csv(const Sweep& sweep);
std::string sweep_svg(const Sweep& sweep);

}  // namespace taskrun
