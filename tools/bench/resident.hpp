// Times graphs whose data stay on their device, and the programs of their peers.
#pragma once

#include "runtime/options.hpp"
#include "tools/bench/cases.hpp"

namespace taskrun {

struct Timing {
  double seconds = 0;  // the median of a step
  double bytes = 0;    // of the inputs and outputs
  double flops = 0;
  Report last;
};

Timing time_graph(const Bench& bench, GraphOptions options, int steps, int repeats);

// Gives its seconds, unless the program or its library is missing.
std::optional<double> add_peer(const Bench& bench, const std::string& name,
                               const std::string& program,
                               const std::vector<std::string>& arguments, Measurement& result);

// Tightens the target, if the peer ran.
void require_ratio(std::optional<double> peer, double ratio, Measurement& result);

}  // namespace taskrun
