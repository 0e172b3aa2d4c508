// Placements in which a team of devices shares every task in the same way, each with its own run of
// tiles. Data then stay put from task to task, and from one iteration to the next.
#pragma once

#include "scheduler/usage.hpp"

namespace taskrun {

struct Team {
  struct Member {
    int device;
    double weight = 1;   // its part of each dimension; together they make 1
    int tiles = 1;       // more if it must stream
    double stretch = 1;  // of the tiles that stream, beyond what would fit without chains
  };

  std::vector<Member> members;
  // Blocks are as wide as the heaviest member likes at 0, and as the lightest does at 1.
  double width_compromise = 0;
};

// A task that some member cannot run goes to one who can, or else to another device.
Placement place_on(const Team& team, const Brief& brief, const Usage& usage);

}  // namespace taskrun
