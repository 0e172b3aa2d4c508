// Profile bodies on a CPU: SIMD across columns, and one worker. Only for files compiled once per
// instruction set.
#pragma once

#include "devices/cpu/lanes.hpp"
#include "devices/patterns/columns_kernel.hpp"

namespace taskrun {

template <class Numbers>
struct SimdCrew {
  using Number = Numbers;
  static constexpr int lanes = Number::width;

  static TASKRUN_INLINE bool has_column() { return true; }
  static TASKRUN_INLINE int lane() { return 0; }
  static TASKRUN_INLINE int worker() { return 0; }
  static TASKRUN_INLINE int workers() { return 1; }
  static TASKRUN_INLINE void meet() {}
  template <class Stored>
  static TASKRUN_INLINE Number load(const Stored* from) {
    return Number::load(from);
  }
  template <class Stored>
  static TASKRUN_INLINE void store(Stored* to, Number value) {
    value.store(to);
  }
};

template <Isa isa, class Body, class Real>
void profiles_on_cpu(const ColumnSweep<Body, Real>& shared, bool, Stream) {
  using Number = Lanes<typename Body::template Arithmetic<Real>>;
  static_assert(sizeof(Number) == 2 * register_bytes(isa));

  // A local copy tells the compiler that no store changes a constant.
  const ColumnSweep<Body, Real> sweep = shared;
  for (int block = 0; block < sweep.blocks; ++block) {
    const int columns = std::min(sweep.block_width, sweep.columns - block * sweep.block_width);
    // All groups take turns in one scratch, which thus stays in the cache.
    for (int first = 0; first < columns; first += Number::width)
      Body::template run<Number>(sweep.constants,
                                 Column<Body, Real, SimdCrew<Number>>(sweep, {}, block, first, 0));
  }
}

}  // namespace taskrun

#define TASKRUN_PROFILES_ON_CPU(Body)                                                             \
  template void profiles_on_cpu<Isa::TASKRUN_ISA>(const ColumnSweep<Body, float>&, bool, Stream); \
  template void profiles_on_cpu<Isa::TASKRUN_ISA>(const ColumnSweep<Body, double>&, bool, Stream)
