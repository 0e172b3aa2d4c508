// The default policy against another, on one graph, in time and in the GPU's energy.
#pragma once

#include "tools/bench/runner.hpp"

namespace taskrun {

// The last two are the ratios to reach.
void print_contest(const Bench& bench, const std::string& name, const Report& ours,
                   const std::string& peer_name, const Report& peer, double in_time,
                   double in_energy);

struct Contest {
  std::string name;
  std::vector<int> tiles;  // that the peer tries
  bool peer_fuses = true;
  double ratio = 1;
};

// Against StarPU's dmda at its best gamma and count of tiles, with and without the CPU.
void compare_with_dmda(const Bench& bench, const Runner& runner, const JobOptions& options,
                       const Contest& contest);

}  // namespace taskrun
