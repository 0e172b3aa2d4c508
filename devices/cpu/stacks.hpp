// A user's Fortran scheme keeps its work arrays on the stack of whichever thread calls it.
#pragma once

#include <cstddef>
#include <mutex>

namespace taskrun {

constexpr size_t large_stack_bytes = 64 << 20;

// Threads that start while one lives get at least that much. Under `ulimit -s unlimited`, which
// models ask for, they would get 2 MB.
class LargeStacks {
 public:
  LargeStacks();
  ~LargeStacks();
  LargeStacks(const LargeStacks&) = delete;
  LargeStacks& operator=(const LargeStacks&) = delete;

 private:
  std::scoped_lock<std::mutex> lock_;
  size_t usual_bytes_;
};

}  // namespace taskrun
