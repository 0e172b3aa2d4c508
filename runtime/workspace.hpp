// What a plan needs in place before it runs: its memory, StarPU's handles into it, and its kernels.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "runtime/chain_kernel.hpp"
#include "runtime/engine.hpp"
#include "scheduler/plan.hpp"
#include "scheduler/rotations.hpp"

namespace taskrun {

// The addresses of a host's arrays, by buffer.
using Loans = std::map<int, std::byte*>;

class Workspace {
 public:
  Workspace(const Problem& problem, const Platform& platform, const Plan& plan, Engine& engine,
            const Loans& loans);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  const Problem& problem;
  const Platform& platform;
  const Plan& plan;
  Engine& engine;
  const Rotations rotations;

  // Of block 0, as the segment sees the storage of this buffer. It may lie outside the slab.
  [[nodiscard]] std::byte* address(int storage, const Segment& segment) const;
  // Empty for a buffer that StarPU does not track.
  [[nodiscard]] const std::vector<Engine::Handle>& handles(int storage) const {
    return handles_[storage];
  }
  Engine::Handle make_token();
  // Where it is at home.
  [[nodiscard]] std::byte* home_address(int storage) const {
    return address(storage, plan.storage[storage].home, Segment::all_tiles);
  }

  // Another array for a lent buffer, or none. After both, tasks must be bound again.
  void lend(int buffer, std::byte* array);
  // For a task whose arguments have changed.
  void forget_kernels(int task);

  // A unit is what a device runs: a task, or a chain, which has the number of tasks plus its own.
  [[nodiscard]] int unit_of_chain(int chain) const {
    return static_cast<int>(problem.tasks.size()) + chain;
  }
  // Prepares the unit's kernel on that device, unless it is there already.
  void prepare(int unit, int device);
  [[nodiscard]] std::optional<double> measured_error(int task, int device) const;
  // These three are for a unit that is prepared.
  [[nodiscard]] const Task& task_of(int unit, int device) const;
  [[nodiscard]] double tasks_in(int unit, int device) const;
  // On the segment's blocks, unless `blocks` has some.
  [[nodiscard]] BoundTask bind(int unit, const Segment& segment, const Naming& naming,
                               BlockRange blocks = {}) const;

 private:
  [[nodiscard]] std::byte* address(int storage, int memory, int tile) const;
  [[nodiscard]] const ChainKernel* chain_kernel(int unit, int device) const;
  void allocate();
  void bind_tiles_to_numa_nodes() const;
  void make_handles(int buffer);
  void release_handles(int buffer);
  [[nodiscard]] std::shared_ptr<void> pin(std::byte* host, std::int64_t bytes) const;

  struct Loan {
    std::byte* array = nullptr;
    std::shared_ptr<void> pinning{};
  };

  std::set<int> feeding_tasks_;  // of all chains
  std::vector<Memory> memories_;
  std::map<int, Loan> loans_;
  std::shared_ptr<void> pinning_;
  std::vector<std::vector<Engine::Handle>> handles_;
  std::vector<Engine::Handle> tokens_;
  std::vector<std::vector<std::unique_ptr<Kernel>>> kernels_;  // by device and unit
};

}  // namespace taskrun
