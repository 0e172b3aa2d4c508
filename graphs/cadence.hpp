// Cuts a loop, some of whose steps run only now and then, into plain nested loops.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace taskrun {

// Iterations count from 0.
struct Cadence {
  std::int64_t period = 1;
  std::int64_t phase = 0;

  [[nodiscard]] bool strikes(std::int64_t iteration) const { return iteration % period == phase; }
};

// `count` times the stretches `inner`, or else an iteration like `first`. One that any cadence
// strikes, or that is singled out, stands alone.
struct Stretch {
  std::int64_t count;
  std::int64_t first;
  std::vector<Stretch> inner{};

  // The iterations in each of its `count`.
  [[nodiscard]] std::int64_t span() const {
    std::int64_t iterations = inner.empty() ? 1 : 0;
    for (const Stretch& one : inner) iterations += one.count * one.span();
    return iterations;
  }
};

// `singled_out` rises. Nothing if that would take a great many stretches.
std::optional<std::vector<Stretch>> stretches_of(std::int64_t count, std::vector<Cadence> cadences,
                                                 const std::vector<std::int64_t>& singled_out);

}  // namespace taskrun
