// Schedules a DAG of CPU tasks once, so that a replay does no bookkeeping for each task.
#pragma once

#include <span>
#include <vector>

#include "devices/device.hpp"

namespace taskrun {

struct KernelCall {
  const Kernel* kernel;
  void* const* data;
  BlockRange blocks;

  void operator()() const { kernel->run(data, blocks, nullptr); }
};

// Work is cut into phases with a barrier after each. In a phase each lane has the same number of
// units, which are independent. A lane is one thread's share.
struct Phases {
  struct Lane {
    std::vector<KernelCall> calls;
    std::vector<size_t> unit_starts{0};  // unit u has the calls from start u to start u + 1
  };

  std::vector<Lane> lanes;
  std::vector<std::int64_t> ends;  // of each phase, in units of one lane
  double seconds_saved = 0;        // against one thread; estimated
};

// `calls` and `tasks` correspond.
Phases schedule_phases(std::span<const KernelCall> calls, std::span<const BoundTask> tasks,
                       const DeviceInfo& device);

}  // namespace taskrun
