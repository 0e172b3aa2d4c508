// The uses of a run of steps, merged by buffer.
#pragma once

#include <unordered_map>

#include "scheduler/plan.hpp"

namespace taskrun {

class Footprint {
 public:
  // A read counts only if no earlier step has written the buffer.
  void add(const Use& use);
  void add(const Problem& problem, const Task& task);
  void add(const Footprint& later);

  // Whether one tile would need what another writes: within these steps, or with those.
  [[nodiscard]] bool crosses_tiles() const;
  [[nodiscard]] bool crosses_tiles_with(const Footprint& other) const;

  [[nodiscard]] const std::vector<Use>& uses() const { return uses_; }
  // One writes what the other uses.
  [[nodiscard]] bool conflicts_with(const Footprint& other) const;

 private:
  static constexpr size_t scanned = 16;  // most footprints are of one task, and need no index

  // The number of uses if there is none.
  [[nodiscard]] size_t find(int buffer) const;

  std::vector<Use> uses_;
  std::unordered_map<int, size_t> index_;  // of the uses past the scanned ones
};

}  // namespace taskrun
