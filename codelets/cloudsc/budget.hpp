// The budget fluxes: where each condensate's change came from, summed from the top down.
#pragma once

#include "codelets/cloudsc/state.hpp"

namespace taskrun {
namespace cloudsc {

// For liquid and ice, at the upper interface. Rain and snow have no sums of their own: as in the
// IFS, each of their fluxes is the liquid or ice sum above plus their own part of one layer.
template <class V>
struct BudgetSums {
  V change[2], cleaning[2], turbulence[2];
};

template <class V, class Cell>
TASKRUN_INLINE void begin_budget(BudgetSums<V>& sums, const Cell& cell) {
  sums = BudgetSums<V>{};
  TASKRUN_UNROLL
  for (int field = PFSQLF; field <= PFSQITUR; ++field) cell.set_upper(field, 0);
}

template <class V, class Cell>
TASKRUN_INLINE void add_to_budget(const ConstantsOf<V>& c, const Cell& cell, const Start<V>& s,
                                  const V (&change)[condensates], const V (&turbulence)[2],
                                  V detrained, BudgetSums<V>& sums) {
  const V weight = -s.thickness * c.per_dt_gravity;
  TASKRUN_UNROLL
  for (int x = liquid; x <= ice; ++x) {
    const int falling = x + rain;
    cell.set_lower(PFSQLF + falling, sums.change[x] + weight * change[falling]);
    cell.set_lower(PFCQLNG + falling, sums.cleaning[x] + weight * s.cleaned[falling]);

    const V turbulent = c.dt * turbulence[x];
    const V share = x == liquid ? s.liquid_share : 1 - s.liquid_share;
    sums.change[x] += weight * (change[x] + turbulent - share * detrained);
    sums.cleaning[x] += weight * s.cleaned[x];
    sums.turbulence[x] += weight * turbulent;
    cell.set_lower(PFSQLF + x, sums.change[x]);
    cell.set_lower(PFCQLNG + x, sums.cleaning[x]);
    cell.set_lower(PFSQLTUR + x, sums.turbulence[x]);
  }
}

}  // namespace cloudsc
}  // namespace taskrun
