// The columns pattern on a CPU: SIMD across columns, level by level through a strip of a block.
// Only for files compiled once per instruction set.
#pragma once

#include <algorithm>

#include "devices/cpu/lanes.hpp"
#include "devices/patterns/columns_kernel.hpp"

namespace taskrun {

template <class Numbers>
struct SimdMemory {
  using Number = Numbers;
  using Real = typename Number::Real;
  using Index = std::int64_t;

  Index ahead;  // elements
  bool bypass_cache;

  [[nodiscard]] TASKRUN_INLINE Number load(const Real* from) const { return Number::load(from); }
  [[nodiscard]] TASKRUN_INLINE Number load_integers(const std::int32_t* from) const {
    Real reals[Number::width];
    for (int lane = 0; lane < Number::width; ++lane) reals[lane] = static_cast<Real>(from[lane]);
    return Number::load(reals);
  }
  // A body has more streams than the hardware follows by itself.
  [[nodiscard]] TASKRUN_INLINE Number load_and_fetch_ahead(const Real* from) const {
    for (int line = 0; line < Number::width; line += 64 / sizeof(Real))
      __builtin_prefetch(from + ahead + line);
    return load(from);
  }
  TASKRUN_INLINE void store(Real* to, Number value) const {
    if (bypass_cache) return value.store_past_cache(to);
    for (int line = 0; line < Number::width; line += 64 / sizeof(Real))
      __builtin_prefetch(to + ahead + line, 1);
    value.store(to);
  }
};

template <Isa isa, class Body, class Real>
void sweep_on_cpu(const ColumnSweep<Body, Real>& shared, bool bypass_cache, Stream) {
  using Number = Lanes<Real>;
  using Memory = SimdMemory<Number>;
  using View = Cell<ColumnSweep<Body, Real>, Memory, Body::slices>;
  constexpr int strip = 128;
  constexpr int levels_ahead = 2;
  static_assert(sizeof(Number) == 2 * register_bytes(isa));

  // A local copy tells the compiler that no store changes a constant.
  const ColumnSweep<Body, Real> sweep = shared;
  const Memory memory{levels_ahead * std::max<std::int64_t>(sweep.block_width, block_multiple),
                      bypass_cache};
  typename Body::template Carry<Number> carry[strip / Number::width];
  for (int block = 0; block < sweep.blocks; ++block) {
    const int columns = std::min(sweep.block_width, sweep.columns - block * sweep.block_width);
    for (int first = 0; first < columns; first += strip) {
      const int groups = (std::min(strip, columns - first) + Number::width - 1) / Number::width;
      const auto cell = [&](int group, int level) {
        return View(sweep, memory, block,
                    std::min(first + group * Number::width, columns - Number::width), level);
      };
      for (int group = 0; group < groups; ++group)
        Body::begin(sweep.constants, carry[group], cell(group, 0));
      for (int level = 0; level < sweep.levels; ++level)
        for (int group = 0; group < groups; ++group)
          Body::level(sweep.constants, carry[group], cell(group, level));
      for (int group = 0; group < groups; ++group)
        Body::end(sweep.constants, carry[group], cell(group, sweep.levels - 1));
    }
  }
  simd::finish_streaming();
}

}  // namespace taskrun

#define TASKRUN_COLUMNS_ON_CPU(Body)                              \
  template void taskrun::sweep_on_cpu<taskrun::Isa::TASKRUN_ISA>( \
      const taskrun::ColumnSweep<Body, float>&, bool, void*);     \
  template void taskrun::sweep_on_cpu<taskrun::Isa::TASKRUN_ISA>( \
      const taskrun::ColumnSweep<Body, double>&, bool, void*)
