// Other runtimes on a stencil DAG. Each builds its graph once, and gives the median time of a run.
#pragma once

#include <string>
#include <vector>

#include "devices/cpu/phases.hpp"
#include "tools/bench/cases.hpp"

namespace taskrun {

struct PeerRuntime {
  std::string name;
  // Task i makes call i. Without calls, the tasks are empty.
  double (*seconds)(const StencilDag& dag, const std::vector<KernelCall>& calls, int threads,
                    int repeats);
};

std::vector<PeerRuntime> peer_runtimes();

}  // namespace taskrun
