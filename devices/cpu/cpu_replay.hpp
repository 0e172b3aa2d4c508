// Runs recorded tasks on a CPU: on one thread, or in phases on the threads of its arena.
#pragma once

#include <vector>

#include "devices/cpu/cpu_device.hpp"
#include "devices/cpu/phases.hpp"

namespace taskrun {

class CpuReplay : public Replay {
 public:
  CpuReplay(CpuDevice& device, std::span<const BoundTask> tasks);

  void run(std::int64_t times, Stream stream) override;

  // For a kernel that is running: no other thread of its replay has the same.
  static int current_lane();

 private:
  CpuDevice& device_;
  std::vector<void*> data_;
  std::vector<KernelCall> in_order_;
  Phases phases_;
};

// A CpuReplay, or several in turn with the tasks that take fields between them.
std::unique_ptr<Replay> record_on_cpu(CpuDevice& device, std::span<const BoundTask> tasks);

}  // namespace taskrun
