// The end of a loop with `until`, and what is said if it never comes.
#pragma once

#include <functional>

#include "graphs/problem.hpp"
#include "runtime/host_view.hpp"

namespace taskrun {

struct Unconverged : std::exception {
  Unconverged(const Loop& loop, std::int64_t iterations, double value)
      : loop(&loop), iterations(iterations), value(value) {}

  // Throws the error for users. `read` gives the buffers that the loop's message shows.
  [[noreturn]] void complain(const Problem& problem,
                             const std::function<HostView(int)>& read) const;

  const Loop* loop;
  std::int64_t iterations;
  double value;
};

double real_at(const void* address, Precision precision);

// Whether the loop ends after this iteration, counted from 1. Throws Unconverged if it never will.
bool has_converged(const Loop& loop, std::int64_t iteration, double value);

// Of a buffer's last dimension, as far as the run has used it.
std::int64_t points_in_use(const Problem& problem, int dimension,
                           const std::function<HostView(int)>& read);

}  // namespace taskrun
