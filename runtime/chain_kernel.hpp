// A chain as one task: block by block on a CPU, and tile by tile on a GPU.
#pragma once

#include <functional>

#include "devices/device.hpp"
#include "scheduler/plan.hpp"

namespace taskrun {

class ChainKernel : public Kernel {
 public:
  // `rooms` is the device's memory for temporaries, and `kernel_of` gives a task's kernel.
  ChainKernel(const Problem& problem, const Plan& plan, const Chain& chain, const Device& device,
              std::byte* rooms, const std::function<const Kernel*(int task)>& kernel_of);

  // It has a port for each buffer that the chain shares with the rest of the graph.
  [[nodiscard]] const Task& task() const { return task_; }
  // Of the problem, in one run of this one.
  [[nodiscard]] double tasks() const { return tasks_; }

  void run(void* const* data, BlockRange blocks, Stream stream) const override;

 private:
  // A port of the chain, a room, or neither if the buffer is absent.
  struct Source {
    int port = -1;
    std::int64_t room = -1;
    std::int64_t block_bytes = 0;
  };

  // A task, or a loop.
  struct Member {
    const Kernel* kernel = nullptr;
    std::vector<Source> sources{};
    std::int64_t count = 0;
    std::vector<Member> body{};
    Needs needs{};  // of the body, if it branches
  };

  class Builder;

  void pass(const Member& member, void* const* data, std::byte* rooms, BlockRange blocks,
            Stream stream) const;

  const Device& device_;
  std::byte* rooms_;
  std::int64_t block_bytes_;  // of all rooms
  std::int64_t blocks_in_a_pass_;
  Codelet codelet_{.name = "chain"};
  Task task_{&codelet_};
  double tasks_ = 0;
  Member all_;
};

}  // namespace taskrun
