// One level of CLOUDSC, the cloud and precipitation scheme of ECMWF's IFS: the processes in
// order, the solution, and the tendencies.
#pragma once

#include "codelets/cloudsc/precipitation.hpp"
#include "codelets/cloudsc/solver.hpp"

namespace taskrun {
namespace cloudsc {

template <class V, class Cell>
TASKRUN_INLINE void begin_scheme(FromAbove<V>& above, const Cell& cell) {
  above.temperature = above.cloud = above.pressure = 0;
  above.new_cloud = above.new_liquid = above.new_ice = 0;
  above.ice_flux = above.rain_flux = above.snow_flux = 0;
  above.cover = above.largest_cover = above.cloud_depth = above.rain_share = 0;
  above.melted = V(1) > 0;
  above.per_surface_pressure = 1 / cell.surface(PAPH);
  above.land = cell.column(PLSM) > 0.5;
  above.convective = abs(cell.integer_column(LDCUM)) > 0;
  above.has_convection_type = cell.integer_column(KTYPE) > 0;
  cell.set_upper(PFPLSL, 0);
  cell.set_upper(PFPLSN, 0);
  cell.set_upper(PFHPSL, 0);
  cell.set_upper(PFHPSN, 0);
}

// False in most cells: no condensate is there, none arrives, and the air is too dry to make any.
template <class V>
TASKRUN_INLINE bool anything_happens(const Start<V>& s, const Air<V>& air, const Forcing<V>& f,
                                     const FromAbove<V>& above) {
  // None of the terms is negative.
  const V present = s.cloud + s.water[liquid] + s.water[ice] + s.water[rain] + s.water[snow];
  const V arriving = above.new_cloud + above.new_liquid + above.ice_flux + above.rain_flux +
                     above.snow_flux + f.detrained + abs(f.detrained_snow) + f.old_supersaturation;
  const V driest_cloud =
      min(air.critical_humidity, 1) * (air.supersaturation_limit * air.saturated.humidity);
  return any((present + arriving > 0) | (positive(s.water[vapour]) >= driest_cloud));
}

template <class V, class Cell>
TASKRUN_INLINE void run_processes(const ConstantsOf<V>& c, const Cell& cell, const Start<V>& s,
                                  const Air<V>& air, const Forcing<V>& f, FromAbove<V>& above,
                                  Changes<V>& changes) {
  const Motion<V> motion = read_motion<V>(cell);
  const Cloud<V> cloud = cloud_of(c, s, air);
  const ClearAir<V> clear = clear_air_of(s, air);
  remove_supersaturation(c, s, air, cloud, f.old_supersaturation, changes);
  detrain(s, f, changes);
  subside(c, cell, s, air, cloud, motion, above, changes);
  if (any((s.cloud > 0) | clear.can_form_cloud)) {
    erode(c, s, cloud, above.has_convection_type & (f.reported_detrainment > tiny), changes);
    const V change = saturation_change(c, s, air, cloud, motion);
    adjust_existing_cloud(c, s, air, cloud, change, changes);
    form_new_cloud(c, s, air, cloud, clear, change, changes);
    deposit_ice(c, s, air, cloud, above.cloud_depth, changes);
  }

  const Contents<V> in = sediment(c, cell.level() == c.first_active, s, air, cloud, above, changes);
  aggregate_ice(c, s, in, changes);
  convert_liquid(c, s, in, above.land, changes);
  rime(c, s, air, in, above.cover, changes);
  melt(c, s, air, changes);
  freeze(c, s, air, above, changes);
  evaporate_precipitation(c, s, air, cloud, clear, in.clear_cover, above, changes);
}

template <class V, class Cell>
TASKRUN_INLINE void advance_active_layer(const ConstantsOf<V>& c, const Cell& cell,
                                         const Given<V>& given, Start<V>& s, FromAbove<V>& above,
                                         Solution<V>& result) {
  s.water[vapour] = given.humidity + c.dt * given.humidity_tendency + s.all_cleaned();
  const Air<V> air = air_of(c, s, given.pressure, above.per_surface_pressure);
  const Forcing<V> f = forcing_of(c, given, cell.is_lowest(), above.convective, air.flux_to_mass);
  result.detrained = f.reported_detrainment;
  result.water[vapour] = s.water[vapour];

  const MaskOf<V> cloud_top =
      (above.cloud < c.cloud_top_fraction) & (s.cloud >= c.cloud_top_fraction);
  above.cloud_depth =
      where(!cloud_top, above.cloud_depth + s.thickness * air.per_density * c.per_gravity);

  if (anything_happens(s, air, f, above)) {
    Changes<V> changes = no_changes(s);
    run_processes(c, cell, s, air, f, above, changes);
    solve(c, s, air, changes, above, result);
    result.gained = f.old_supersaturation + f.detrained + changes.detrained_snow;
  } else {
    above.cover = above.largest_cover = 0;
  }
  above.pressure = air.pressure;
  above.new_cloud = result.cloud;
  above.new_liquid = result.water[liquid];
  above.new_ice = result.water[ice];
}

// Sets `s` too. Above the first active layer only the clean-up acts, and only on temperature and
// vapour.
template <class V, class Cell>
TASKRUN_INLINE Solution<V> advance_layer(const ConstantsOf<V>& c, const Cell& cell, Start<V>& s,
                                         FromAbove<V>& above) {
  // Reading everything first lets a GPU wait for memory once.
  const bool active = cell.level() >= c.first_active;
  const Given<V> given = read_given<V>(cell, active, above.convective);
  s = starting_state<V>(c, cell);
  Solution<V> result{{0, 0, 0, 0, 0}, 0, given.detrainment, 0, active ? V(0) : s.all_cleaned()};
  if (active) advance_active_layer(c, cell, given, s, above, result);
  above.temperature = s.temperature;
  above.cloud = s.cloud;

  const V cleaning_cooling = c.vaporisation_warming * (s.cleaned[liquid] + s.cleaned[rain]) +
                             c.sublimation_warming * (s.cleaned[ice] + s.cleaned[snow]);
  const V active_rate = active ? c.per_dt : 0;
  cell.set_layer(TENDENCY_LOC_T, (result.warming - cleaning_cooling) * c.per_dt);
  cell.set_layer(TENDENCY_LOC_Q,
                 (result.water[vapour] - s.water[vapour] + s.all_cleaned()) * c.per_dt);
  cell.set_layer(TENDENCY_LOC_A, (result.cloud - s.raw_cloud) * active_rate);
  TASKRUN_UNROLL
  for (int x = 0; x < condensates; ++x)
    cell.set_layer(TENDENCY_LOC_CLD, x, (result.water[x] - s.raw_water(x)) * active_rate);
  cell.set_layer(TENDENCY_LOC_CLD, vapour, 0);
  cell.set_layer(PCOVPTOT, above.cover);
  cell.set_layer(PLUDE, result.detrained);

  const V frozen_flux = above.snow_flux + above.ice_flux;
  cell.set_lower(PFPLSL, above.rain_flux);
  cell.set_lower(PFPLSN, frozen_flux);
  cell.set_lower(PFHPSL, -c.vaporisation_heat * above.rain_flux);
  cell.set_lower(PFHPSN, -c.sublimation_heat * frozen_flux);
  return result;
}

}  // namespace cloudsc
}  // namespace taskrun
