// What a rank sends and receives in an exchange, and how long that should take.
#pragma once

#include <vector>

#include "scheduler/placement.hpp"

namespace taskrun {

// Two ranks list their messages to each other in the same order.
struct Message {
  int peer;
  bool is_sent;
  int buffer;
  std::int64_t offset;  // bytes from the buffer's block 0
  std::int64_t bytes;   // of a row
  std::int64_t rows = 1;
  std::int64_t pitch = 0;  // from row to row
};

// A round starts when the one before has ended.
using Round = std::vector<Message>;

std::vector<Round> rounds_of(const Problem& problem, const Placement& placement, const Task& task);

// The buffers of a task whose duty is to transpose. The box has the shape of `points`; a rank's
// part of it holds its points of every field, field after field.
struct Transposition {
  Transposition(const Problem& problem, const Task& task);

  int fields, points, box;
  bool to_points;
  int field_dimension, point_dimension;
};

// With the bytes that this rank sends.
Estimate estimate_exchange(const Problem& problem, const Platform& platform,
                           const Placement& placement, const Task& task);

}  // namespace taskrun
