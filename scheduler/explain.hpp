// Why each task is where it is: what the next best place for it would have cost.
#pragma once

#include "scheduler/planner.hpp"

namespace taskrun {

// Past this many tasks, simulating the plan again for each would take too long.
constexpr size_t most_resimulated_tasks = 300;

struct Explanation {
  struct RunnerUp {
    std::string place;
    double more_seconds, more_joules, more_bytes;
  };

  int task;
  std::string chosen;  // such as "cpu0 40% + cuda0 60%"
  std::optional<RunnerUp> runner_up{};
  std::string note{};  // why an inexact implementation was left out
};

struct Explanations {
  std::vector<Explanation> tasks;  // in program order
  // The differences are those of the whole run. Otherwise, of the task and its transfers alone.
  bool are_of_whole_run;
};

// `platform` is the one that the planner was given.
Explanations explain(const Decision& decision, const Platform& platform);

// Such as "cloudsc-fused -> PT, ...". Users' names are in it.
std::string task_title(const Problem& problem, int task);

}  // namespace taskrun
