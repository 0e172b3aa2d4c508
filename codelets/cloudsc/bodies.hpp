// CLOUDSC on the columns pattern: its two stages, and both in one sweep.
#pragma once

#include "codelets/cloudsc/budget.hpp"
#include "codelets/cloudsc/scheme.hpp"

namespace taskrun {
namespace cloudsc {

struct Body {
  static constexpr int fields = field_count;
  static constexpr int slices = species;
  template <class Real>
  using Constants = cloudsc::Constants<Real>;
};

struct Scheme : Body {
  template <class V>
  using Carry = FromAbove<V>;

  template <class V, class Cell>
  static TASKRUN_INLINE void begin(const ConstantsOf<V>&, Carry<V>& above, const Cell& cell) {
    begin_scheme(above, cell);
  }

  template <class V, class Cell>
  static TASKRUN_INLINE void level(const ConstantsOf<V>& c, Carry<V>& above, const Cell& cell) {
    Start<V> s;
    const Solution<V> result = advance_layer(c, cell, s, above);
    TASKRUN_UNROLL
    for (int x = 0; x < condensates; ++x)
      cell.set_layer(WATER_CHANGE, x, result.water[x] - s.raw_water(x));
    cell.set_layer(WATER_CHANGE, vapour, 0);
    cell.set_layer(WATER_GAIN, result.gained);
  }

  template <class V, class Cell>
  static TASKRUN_INLINE void end(const ConstantsOf<V>&, Carry<V>& above, const Cell& cell) {
    cell.set_column(PRAINFRAC_TOPRFZ, above.rain_share);
  }
};

struct Budget : Body {
  template <class V>
  using Carry = BudgetSums<V>;

  template <class V, class Cell>
  static TASKRUN_INLINE void begin(const ConstantsOf<V>&, Carry<V>& sums, const Cell& cell) {
    begin_budget(sums, cell);
  }

  template <class V, class Cell>
  static TASKRUN_INLINE void level(const ConstantsOf<V>& c, Carry<V>& sums, const Cell& cell) {
    V change[condensates];
    TASKRUN_UNROLL
    for (int x = 0; x < condensates; ++x) change[x] = cell.layer(WATER_CHANGE, x);
    const V turbulence[2] = {cell.layer(PVFL), cell.layer(PVFI)};
    add_to_budget(c, cell, starting_state<V>(c, cell), change, turbulence, cell.layer(PLUDE), sums);
  }

  template <class V, class Cell>
  static TASKRUN_INLINE void end(const ConstantsOf<V>&, Carry<V>&, const Cell&) {}
};

struct Fused : Body {
  template <class V>
  struct Carry {
    FromAbove<V> above;
    BudgetSums<V> sums;
  };

  template <class V, class Cell>
  static TASKRUN_INLINE void begin(const ConstantsOf<V>&, Carry<V>& carry, const Cell& cell) {
    begin_scheme(carry.above, cell);
    begin_budget(carry.sums, cell);
  }

  template <class V, class Cell>
  static TASKRUN_INLINE void level(const ConstantsOf<V>& c, Carry<V>& carry, const Cell& cell) {
    const V turbulence[2] = {cell.layer(PVFL), cell.layer(PVFI)};
    Start<V> s;
    const Solution<V> result = advance_layer(c, cell, s, carry.above);
    V change[condensates];
    TASKRUN_UNROLL
    for (int x = 0; x < condensates; ++x) change[x] = result.water[x] - s.raw_water(x);
    add_to_budget(c, cell, s, change, turbulence, result.detrained, carry.sums);
  }

  template <class V, class Cell>
  static TASKRUN_INLINE void end(const ConstantsOf<V>& c, Carry<V>& carry, const Cell& cell) {
    Scheme::end(c, carry.above, cell);
  }
};

}  // namespace cloudsc
}  // namespace taskrun
