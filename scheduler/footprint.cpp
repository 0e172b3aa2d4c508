#include "scheduler/footprint.hpp"

#include <algorithm>

namespace taskrun {

void Footprint::add(const Use& use) {
  const size_t index = find(use.buffer);
  if (index == uses_.size()) {
    if (index >= scanned) index_.emplace(use.buffer, index);
    uses_.push_back(use);
    return;
  }
  Use& known = uses_[index];
  known.reads |= use.reads && !known.writes;
  known.writes |= use.writes;
  known.whole |= use.whole;
  known.halo = std::max(known.halo, use.halo);
  known.wraps |= use.wraps;
}

void Footprint::add(const Problem& problem, const Task& task) {
  if (uses_.empty()) uses_.reserve(task.buffers.size());
  for (const int buffer : task.buffers) __builtin_prefetch(&problem.buffers[buffer].dimensions);
  for (const bool writing : {false, true}) {
    for (size_t i = 0; i < task.buffers.size(); ++i) {
      const Port& port = task.codelet->port(i);
      if (port.access == (writing ? Access::read : Access::write)) continue;
      const Buffer& buffer = problem.buffers[task.buffers[i]];
      if (buffer.is_absent) continue;
      add({.buffer = task.buffers[i],
           .reads = !writing,
           .writes = writing,
           .whole = port.reach == Reach::whole || buffer.split_dimension() != task.dimension,
           .halo = task.halo(i),
           .wraps = port.wraps});
    }
  }
}

void Footprint::add(const Footprint& later) {
  if (uses_.empty()) uses_.reserve(later.uses_.size());
  for (const Use& use : later.uses_) add(use);
}

bool Footprint::crosses_tiles() const {
  return std::any_of(uses_.begin(), uses_.end(),
                     [](const Use& use) { return use.writes && use.leaves_tile(); });
}

bool Footprint::crosses_tiles_with(const Footprint& other) const {
  return std::any_of(other.uses_.begin(), other.uses_.end(), [this](const Use& use) {
    const size_t index = find(use.buffer);
    if (index == uses_.size()) return false;
    const Use& known = uses_[index];
    return (known.writes && use.leaves_tile()) || (known.leaves_tile() && use.writes);
  });
}

bool Footprint::conflicts_with(const Footprint& other) const {
  return std::any_of(other.uses_.begin(), other.uses_.end(), [this](const Use& use) {
    const size_t index = find(use.buffer);
    return index < uses_.size() && (use.writes || uses_[index].writes);
  });
}

size_t Footprint::find(int buffer) const {
  for (size_t index = 0; index < std::min(scanned, uses_.size()); ++index)
    if (uses_[index].buffer == buffer) return index;
  const auto entry = index_.find(buffer);
  return entry == index_.end() ? uses_.size() : entry->second;
}

}  // namespace taskrun
