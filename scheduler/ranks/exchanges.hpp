// Puts into a problem the steps in which ranks meet. Every rank finds the same ones.
#pragma once

#include "graphs/problem.hpp"

namespace taskrun {

// By dimension, one that stands for all that must be cut at the same points; or -1 if dividing it
// would save no rank any memory, so that each does all its work.
std::vector<int> divisible_dimensions(const Problem& problem);

// For a problem whose dimensions have their cuts. Each buffer learns what a rank holds of it.
void add_exchanges(Problem& problem);

// Those along a dimension of which this rank has nothing.
void drop_idle_tasks(Problem& problem);

bool has_exchanges(const Problem& problem, const std::vector<Step>& steps);

}  // namespace taskrun
