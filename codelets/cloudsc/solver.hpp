// From what the processes ask for to the layer's new state.
#pragma once

#include "codelets/cloudsc/state.hpp"

namespace taskrun {
namespace cloudsc {

template <class V>
TASKRUN_INLINE V import_of(const Changes<V>& changes, int x) {
  return x == snow ? changes.imported[snow] + changes.detrained_snow : changes.imported[x];
}

template <class V>
TASKRUN_INLINE void net_gains(const Changes<V>& changes, V (&gain)[species]) {
  TASKRUN_UNROLL
  for (int x = 0; x < condensates; ++x) gain[x] = import_of(changes, x);
  gain[vapour] = 0;
  TASKRUN_UNROLL
  for (int pair = 0; pair < pair_count; ++pair) {
    gain[donor(pair)] -= changes.transfer[pair];
    gain[receiver(pair)] += changes.transfer[pair];
  }
}

// Whether the transfers take more of a species than there is.
template <class V>
TASKRUN_INLINE MaskOf<V> runs_short(const Start<V>& s, const Changes<V>& changes, int x, V gain) {
  const V stock = max(s.water[x], tiny);
  if (sizeof(typename V::Real) == sizeof(double)) return -gain > stock;

  // A species made and used up within the step leaves rounding noise far above `tiny`, which
  // must not count as a shortage: it would cancel most of the sink.
  V turnover = x == vapour ? V(0) : abs(import_of(changes, x % condensates));
  TASKRUN_UNROLL
  for (int pair = 0; pair < pair_count; ++pair)
    if (donor(pair) == x || receiver(pair) == x) turnover += abs(changes.transfer[pair]);
  return -gain - stock > 5e-7 * turnover;
}

template <class V>
TASKRUN_INLINE bool find_shortages(const Start<V>& s, const Changes<V>& changes, V (&gain)[species],
                                   MaskOf<V> (&is_short)[species]) {
  net_gains(changes, gain);
  TASKRUN_UNROLL
  for (int x = 0; x < species; ++x) is_short[x] = runs_short(s, changes, x, gain[x]);
  return any(is_short[liquid] | is_short[ice] | is_short[rain] | is_short[snow] | is_short[vapour]);
}

// Each species' place in the order of increasing supply; ties keep the order of the species.
template <class V>
TASKRUN_INLINE void rank_by_supply(const Start<V>& s, const V (&gain)[species],
                                   const MaskOf<V> (&is_short)[species], V (&rank)[species]) {
  V supply[species];
  TASKRUN_UNROLL
  for (int x = 0; x < species; ++x) {
    supply[x] = 1;
    if (any(is_short[x]))
      supply[x] = select(is_short[x], max(s.water[x], tiny) / max(-gain[x], tiny), 1);
    rank[x] = x;
  }
  TASKRUN_UNROLL
  for (int x = 0; x < species; ++x) {
    TASKRUN_UNROLL
    for (int y = x + 1; y < species; ++y) {
      const V swapped = where(supply[y] < supply[x], 1);
      rank[x] += swapped;
      rank[y] -= swapped;
    }
  }
}

// Scales down the losses of the species whose turn it is.
template <class V>
TASKRUN_INLINE void cut_losses(const Start<V>& s, const V (&gain)[species],
                               const V (&rank)[species], V turn, Changes<V>& changes) {
  V stock = 1;
  V demand = 1;
  TASKRUN_UNROLL
  for (int x = 0; x < species; ++x) {
    stock = select(rank[x] == turn, max(s.water[x], tiny), stock);
    demand = select(rank[x] == turn, -gain[x], demand);
  }
  const V supply = stock / demand;
  TASKRUN_UNROLL
  for (int pair = 0; pair < pair_count; ++pair) {
    V& transfer = changes.transfer[pair];
    const V loser = select(transfer > 0, rank[donor(pair)], rank[receiver(pair)]);
    transfer = select(loser == turn, transfer * supply, transfer);
  }
  // Negative detrainment of snow is scaled twice, as in the IFS. The import itself is left alone,
  // since the heating uses it.
  const V snow_import = import_of(changes, snow);
  changes.detrained_snow =
      select((rank[snow] == turn) & (snow_import < 0),
             snow_import * supply * supply - changes.imported[snow], changes.detrained_snow);
}

// Visits the species once each, scarcest first, and gives the net gains after the cuts. A round
// goes straight to the next species that is short, since a visit to any other changes nothing.
template <class V>
TASKRUN_INLINE void limit_sinks(const Start<V>& s, Changes<V>& changes, V (&gain)[species]) {
  MaskOf<V> is_short[species];
  V rank[species] = {0, 0, 0, 0, 0};
  V visited = -1;
  for (int round = 0; round <= species; ++round) {
    if (!find_shortages(s, changes, gain, is_short)) return;
    if (round == 0) rank_by_supply(s, gain, is_short, rank);
    V turn = species;
    TASKRUN_UNROLL
    for (int x = 0; x < species; ++x)
      turn = select(is_short[x] & (rank[x] > visited), min(turn, rank[x]), turn);
    if (!any(turn < species)) return;
    cut_losses(s, gain, rank, turn, changes);
    visited = turn;
  }
}

// The implicit step. Its matrix is lower triangular with two entries off the diagonal.
template <class V>
TASKRUN_INLINE void solve(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air,
                          Changes<V>& changes, FromAbove<V>& above, Solution<V>& result) {
  V gain[species];
  limit_sinks(s, changes, gain);

  const V kept = 1 + changes.subsidence;
  const V cloud = min((s.cloud + changes.cloud) / kept, 1);
  result.cloud = where(cloud >= c.least_cloud, cloud);

  const V fall = air.flux_to_mass * air.density;
  const V outflow[condensates] = {changes.subsidence, changes.subsidence + fall * c.ice_speed,
                                  fall * c.rain_speed, fall * c.snow_speed};
  V(&water)[species] = result.water;
  water[liquid] = (s.water[liquid] + gain[liquid]) / (kept + changes.riming);
  water[ice] = (s.water[ice] + gain[ice]) / (1 + outflow[ice] + changes.ice_to_snow);
  water[rain] = (s.water[rain] + gain[rain]) / (1 + outflow[rain]);
  water[snow] = (s.water[snow] + gain[snow] + changes.riming * water[liquid] +
                 changes.ice_to_snow * water[ice]) /
                (1 + outflow[snow]);
  water[vapour] = s.water[vapour] + gain[vapour];

  TASKRUN_UNROLL
  for (int x = 0; x < condensates; ++x) {
    const V trace = where(water[x] < tiny, water[x]);
    water[vapour] += trace;
    water[x] -= trace;
    // What transport does not explain was a change of phase. Detrained snow counts as one.
    const V transported = changes.imported[x] - outflow[x] * water[x];
    result.warming += (x == liquid || x == rain ? c.vaporisation_warming : c.sublimation_warming) *
                      (water[x] - s.water[x] - transported);
  }

  above.ice_flux = c.ice_speed * air.density * water[ice];
  above.rain_flux = c.rain_speed * air.density * water[rain];
  above.snow_flux = c.snow_speed * air.density * water[snow];
  above.cover = where(above.rain_flux + above.snow_flux >= tiny, above.cover);
}

}  // namespace cloudsc
}  // namespace taskrun
