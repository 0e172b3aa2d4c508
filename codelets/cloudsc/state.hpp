// What the processes of one layer start from, what they accumulate, and what they pass down.
#pragma once

#include "codelets/cloudsc/fields.hpp"
#include "codelets/cloudsc/thermodynamics.hpp"

namespace taskrun {
namespace cloudsc {

// The inputs advanced by the earlier tendencies, with traces of condensate returned to vapour.
template <class V>
struct Start {
  V temperature;
  V liquid_share;
  V thickness;  // Pa
  V raw_cloud;  // before the clean-up
  V cloud;
  V water[species];        // kg/kg; vapour is filled in active layers only
  V cleaned[condensates];  // what the clean-up took

  TASKRUN_INLINE V raw_water(int x) const { return water[x] + cleaned[x]; }
  TASKRUN_INLINE V all_cleaned() const {
    return cleaned[liquid] + cleaned[ice] + cleaned[rain] + cleaned[snow];
  }
};

template <class V, class Cell>
TASKRUN_INLINE Start<V> starting_state(const ConstantsOf<V>& c, const Cell& cell) {
  Start<V> s;
  s.temperature = cell.layer(PT) + c.dt * cell.layer(TENDENCY_TMP_T);
  s.raw_cloud = cell.layer(PA) + c.dt * cell.layer(TENDENCY_TMP_A);
  s.thickness = cell.lower(PAPH) - cell.upper(PAPH);
  TASKRUN_UNROLL
  for (int x = 0; x < condensates; ++x)
    s.water[x] = cell.layer(PCLV, x) + c.dt * cell.layer(TENDENCY_TMP_CLD, x);

  const MaskOf<V> cloud_free =
      (s.water[liquid] + s.water[ice] < c.least_condensate) | (s.raw_cloud < c.least_cloud);
  TASKRUN_UNROLL
  for (int x = 0; x < condensates; ++x) {
    const MaskOf<V> trace = s.water[x] < c.least_condensate;
    s.cleaned[x] = where(x == liquid || x == ice ? trace | cloud_free : trace, s.water[x]);
    s.water[x] -= s.cleaned[x];
  }
  s.water[vapour] = 0;
  s.cloud = where(!cloud_free, min(positive(s.raw_cloud), 1));
  s.liquid_share = liquid_share(c, s.temperature);
  return s;
}

// The air of an active layer: enough to tell whether anything can happen in it.
template <class V>
struct Air {
  V pressure, per_pressure;
  V density, per_density;
  V flux_to_mass;  // turns a flux into a mass fraction per step
  V sigma;         // pressure over surface pressure
  MaskOf<V> below_melting;
  Phase<V> water, frozen;
  Saturation<V> saturated;  // over water above the melting point, else over ice
  V supersaturation_limit;  // Koop's below the melting point, else 1
  V critical_humidity;      // relative, for new cloud
};

template <class V>
TASKRUN_INLINE Air<V> air_of(const ConstantsOf<V>& c, const Start<V>& s, V pressure,
                             V per_surface_pressure) {
  Air<V> air;
  air.pressure = pressure;
  air.per_pressure = 1 / pressure;
  air.per_density = c.r_dry * s.temperature * air.per_pressure;
  air.density = 1 / air.per_density;
  air.flux_to_mass = c.dt_gravity / s.thickness;
  air.sigma = pressure * per_surface_pressure;
  air.below_melting = s.temperature < c.melting_point;
  air.water = over_water(c, s.temperature);
  air.frozen = over_ice(c, s.temperature);
  air.saturated = saturation(c, select(air.below_melting, air.frozen.pressure, air.water.pressure),
                             air.per_pressure);
  const V koop = min(c.koop_intercept - c.koop_slope * s.temperature,
                     air.water.pressure / air.frozen.pressure);
  air.supersaturation_limit = select(air.below_melting, koop, 1);
  air.critical_humidity =
      c.critical_humidity + (1 - c.critical_humidity) * square(positive(air.sigma - 0.8) * 5);
  return air;
}

// What passes from a layer to the one below.
template <class V>
struct FromAbove {
  V temperature, cloud, pressure;    // its starting state
  V new_cloud, new_liquid, new_ice;  // its solution
  V ice_flux, rain_flux, snow_flux;  // through the interface, kg/m2/s
  V cover, largest_cover;            // of precipitation
  V cloud_depth;                     // below the last cloud top, m
  V rain_share;                      // at the top of the last refreezing layer
  MaskOf<V> melted;                  // raindrops have no ice core

  // The same in the whole column.
  V per_surface_pressure;
  MaskOf<V> land, convective, has_convection_type;
};

// The nine pairs of species that exchange water; the rest of the 5 x 5 table stays empty.
enum Pair {
  liquid_vapour,
  ice_vapour,
  rain_vapour,
  snow_vapour,
  liquid_ice,
  liquid_rain,
  liquid_snow,
  ice_rain,
  rain_snow,
  pair_count
};

TASKRUN_INLINE constexpr int donor(int pair) {
  return pair <= snow_vapour ? pair : pair == ice_rain ? ice : pair == rain_snow ? rain : liquid;
}

TASKRUN_INLINE constexpr int receiver(int pair) {
  return pair <= snow_vapour                       ? vapour
         : pair == liquid_ice                      ? ice
         : pair == liquid_rain || pair == ice_rain ? rain
                                                   : snow;
}

// What the processes ask for, per step. The state itself stays as it started.
template <class V>
struct Changes {
  V transfer[pair_count];   // net, from donor to receiver
  V imported[condensates];  // from outside the layer
  V detrained_snow;
  V cloud;
  V estimate[condensates];  // a running amount, which only "tracked" changes move

  // Implicit loss coefficients.
  V subsidence, ice_to_snow, riming;

  TASKRUN_INLINE void move_tracked(int pair, V amount) {
    transfer[pair] += amount;
    estimate[donor(pair)] -= amount;
    if (receiver(pair) != vapour) estimate[receiver(pair) % condensates] += amount;
  }
  TASKRUN_INLINE void import_tracked(int x, V amount) {
    imported[x] += amount;
    estimate[x] += amount;
  }
};

template <class V>
TASKRUN_INLINE Changes<V> no_changes(const Start<V>& s) {
  Changes<V> changes;
  TASKRUN_UNROLL
  for (int pair = 0; pair < pair_count; ++pair) changes.transfer[pair] = 0;
  TASKRUN_UNROLL
  for (int x = 0; x < condensates; ++x) {
    changes.imported[x] = 0;
    changes.estimate[x] = s.water[x];
  }
  changes.detrained_snow = changes.cloud = 0;
  changes.subsidence = changes.ice_to_snow = changes.riming = 0;
  return changes;
}

// The layer at the end of the step.
template <class V>
struct Solution {
  V water[species];
  V cloud;
  V detrained;  // the part of the detrainment that was used
  V warming;    // by changes of phase, K
  V gained;     // water that no other layer has lost
};

}  // namespace cloudsc
}  // namespace taskrun
