// Shares of the work that follow the ranks' measured times.
#pragma once

#include <span>
#include <vector>

#include "graphs/problem.hpp"

namespace taskrun {

// Of the largest time over the mean, that is left as it is.
constexpr double tolerated_imbalance = 1.03;
// A round takes the median of so many measurements.
constexpr int samples_in_a_round = 3;

// The largest over the mean.
double imbalance_of(std::span<const double> seconds);

// Most of the way from the shares to the rates at which the ranks have done their `work`. A rank
// that had none counts as fast as its share says.
std::vector<double> rebalanced(std::span<const double> shares, std::span<const double> work,
                               std::span<const double> seconds);

// In iterations of the graph's own loop; 0: never. It may look at the problem as it was.
using PauseInterval = std::function<std::int64_t(const Loop&)>;

// Gives the outer loops that have no `until` their pauses, if that makes enough to gain by them.
void add_pauses(Problem& problem, const PauseInterval& interval);
std::int64_t pauses_in(const Problem& problem);

}  // namespace taskrun
