#pragma once

#include "devices/patterns/inline.hpp"

namespace taskrun {

// What a user's body may override. It adds `info`, `level` and `fields`, of which each is a port,
// in order.
struct ColumnsBody {
  static constexpr int slices = 1;  // of ports with three dimensions
  template <class Real>
  struct Constants {};  // one Real for each parameter, in order
  template <class V>
  struct Carry {};

  template <class C, class Kept, class Cell>
  static TASKRUN_INLINE void begin(const C&, Kept&, const Cell&) {}
  template <class C, class Kept, class Cell>
  static TASKRUN_INLINE void end(const C&, Kept&, const Cell&) {}
};

}  // namespace taskrun
