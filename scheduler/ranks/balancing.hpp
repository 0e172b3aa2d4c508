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

// Gives each outer loop a pause after every interval(loop) iterations, if that is above 0 and
// leaves enough pauses to gain by them.
void add_pauses(Problem& problem, const std::function<std::int64_t(const Loop&)>& interval);

}  // namespace taskrun
