// Processes that make, change and remove rain and snow (Forbes, Tompkins and Untch 2011).
// Lanes that a process leaves out may hold infinities, so results are masked, never scaled by 0.
#pragma once

#include "codelets/cloudsc/cloud.hpp"

namespace taskrun {
namespace cloudsc {

// Contents of the cloudy and of the precipitating part of the box, kg/kg.
template <class V>
struct Contents {
  V liquid, ice, rain, snow;
  V clear_cover;  // precipitation that falls through clear air
};

// Takes in what falls from above. The cover follows maximum-random overlap.
template <class V>
TASKRUN_INLINE Contents<V> sediment(const ConstantsOf<V>& c, bool is_first, const Start<V>& s,
                                    const Air<V>& air, const Cloud<V>& cloud, FromAbove<V>& above,
                                    Changes<V>& changes) {
  Contents<V> in;
  in.liquid = changes.estimate[liquid] * cloud.per_fraction;
  in.ice = changes.estimate[ice] * cloud.per_fraction;
  changes.import_tracked(ice, air.flux_to_mass * above.ice_flux);
  changes.import_tracked(rain, air.flux_to_mass * above.rain_flux);
  changes.import_tracked(snow, air.flux_to_mass * above.snow_flux);

  const V falling = changes.estimate[ice] + changes.estimate[rain] + changes.estimate[snow];
  const MaskOf<V> falls = (is_first ? V(0) : falling) > tiny;
  const V uncovered =
      (1 - above.cover) * (1 - max(s.cloud, above.cloud)) / (1 - min(above.cloud, 1 - 1e-6));
  const V cover = max(1 - uncovered, c.least_cover);
  const V per_cover = where(falls, 1 / cover);
  above.cover = where(falls, cover);
  above.largest_cover = where(falls, max(above.largest_cover, cover));
  in.clear_cover = positive(above.cover - s.cloud);
  in.rain = changes.estimate[rain] * per_cover;
  in.snow = changes.estimate[snow] * per_cover;
  return in;
}

template <class V>
TASKRUN_INLINE void aggregate_ice(const ConstantsOf<V>& c, const Start<V>& s, const Contents<V>& in,
                                  Changes<V>& changes) {
  const MaskOf<V> active = (s.temperature <= c.melting_point) & (in.ice > tiny);
  if (!any(active)) return;
  const V rate = c.dt * c.snow_rate * exp(c.snow_rate_slope * (s.temperature - c.melting_point));
  // Past 7 the exponential is below rounding, and the square could overflow.
  const V ripeness = min(in.ice * c.per_snow_scale, 7);
  changes.ice_to_snow = where(active, rate * (1 - exp(-square(ripeness))));
}

// Autoconversion and accretion after Khairoutdinov and Kogan (2000).
template <class V>
TASKRUN_INLINE void convert_liquid(const ConstantsOf<V>& c, const Start<V>& s,
                                   const Contents<V>& in, MaskOf<V> land, Changes<V>& changes) {
  const MaskOf<V> active =
      (in.liquid > select(land, c.land_threshold, c.sea_threshold)) & (s.cloud > 0);
  if (!any(active)) return;
  const V log_liquid = log(select(active, in.liquid, 1));
  const V coefficient = select(land, c.land_autoconversion, c.sea_autoconversion);
  const V converted =
      min(s.cloud * coefficient * exp(c.liquid_exponent * log_liquid), changes.estimate[liquid]);
  V amount = where(active & (converted >= tiny), converted);

  const MaskOf<V> rains = active & (in.rain > 0);
  if (any(rains)) {
    const V contact = exp(c.accretion_exponent * (log_liquid + log(select(rains, in.rain, 1))));
    const V collected = min(2 * s.cloud * c.dt * c.accretion * contact, changes.estimate[liquid]);
    amount += where(rains & (collected >= tiny), collected);
  }
  const MaskOf<V> frozen = s.temperature <= c.melting_point;
  changes.transfer[liquid_snow] += where(frozen, amount);
  changes.transfer[liquid_rain] += where(!frozen, amount);
}

template <class V>
TASKRUN_INLINE void rime(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air,
                         const Contents<V>& in, V cover, Changes<V>& changes) {
  const MaskOf<V> active =
      (s.temperature <= c.melting_point) & (in.liquid > tiny) & (in.snow > tiny) & (cover > 0.01);
  if (!any(active)) return;
  const V log_snow = log(select(active, air.density * in.snow * c.riming_scale, 1));
  const V collection =
      exp(0.4 * (c.log_reference_density - log(air.density)) + c.riming_exponent * log_snow);
  changes.riming = where(active, min(0.3 * cover * c.dt * c.riming * collection, 1));
}

// The most that an excess of temperature can melt, or a deficit freeze.
template <class V>
TASKRUN_INLINE V fusion_limit(const ConstantsOf<V>& c, V excess) {
  return positive(excess * abs(c.melting_share * (1 + 0.5 * excess)) * c.per_fusion_warming);
}

template <class V>
TASKRUN_INLINE void melt(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air,
                         Changes<V>& changes) {
  const V frozen = changes.estimate[ice] + changes.estimate[snow];
  const MaskOf<V> warm = (s.temperature > c.melting_point) & (frozen > tiny);
  if (!any(warm)) return;
  const V wet_bulb_cooling =
      positive(air.saturated.humidity - s.water[vapour]) *
      (1329.31 + 0.0074615 * (air.pressure - 85000) - 40.637 * (s.temperature - 275));
  const V limit = fusion_limit(c, s.temperature - c.melting_point - wet_bulb_cooling);
  const MaskOf<V> melts = warm & (limit > tiny);
  const V share = limit / max(frozen, tiny);
  const V from_ice = min(changes.estimate[ice], changes.estimate[ice] * share);
  const V from_snow = min(changes.estimate[snow], changes.estimate[snow] * share);
  changes.move_tracked(ice_rain, where(melts, from_ice));
  changes.move_tracked(rain_snow, where(melts, -from_snow));
}

// Logarithm of the slope of the drop spectrum.
template <class V>
TASKRUN_INLINE V log_drop_slope(const ConstantsOf<V>& c, const Air<V>& air, V rain_content) {
  return c.drop_exponent * log(c.drop_scale * air.per_density / max(rain_content, tiny * tiny));
}

template <class V>
TASKRUN_INLINE void freeze(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air,
                           FromAbove<V>& above, Changes<V>& changes) {
  const V excess = (c.homogeneous_freezing - s.temperature) * c.per_fusion_warming;
  changes.transfer[liquid_ice] += where((excess > tiny) & (changes.estimate[liquid] > tiny),
                                        min(excess, changes.estimate[liquid]));

  const MaskOf<V> cold_rain = (s.water[rain] > tiny) & (s.temperature <= c.melting_point);
  if (!any(cold_rain)) return;
  const MaskOf<V> layer_top = cold_rain & (above.temperature > c.melting_point);
  const V share = s.water[rain] / max(s.water[rain] + s.water[snow], tiny);
  above.rain_share = select(layer_top, share, above.rain_share);
  above.melted = (layer_top & (share > 0.8)) | ((!layer_top) & above.melted);

  const V cooling = c.melting_point - s.temperature;
  const V nucleated = c.dt * c.freezing * air.per_density * (exp(-c.freezing_slope * cooling) - 1) *
                      exp(c.freezing_exponent * log_drop_slope(c, air, s.water[rain]));
  const V amount = select(above.melted, nucleated, fusion_limit(c, cooling));
  changes.transfer[rain_snow] +=
      where(cold_rain & air.below_melting & (amount > tiny), min(amount, s.water[rain]));
}

// Removes `amount` of rain or snow where `active`, and shrinks the cover with it.
template <class V>
TASKRUN_INLINE void lose_to_vapour(const ConstantsOf<V>& c, int pair, MaskOf<V> active, V amount,
                                   V cloud_fraction, V& cover, Changes<V>& changes) {
  const V present = changes.estimate[donor(pair)];
  const V lost = min(amount, present);
  const V shrinkage = positive((cover - cloud_fraction) * lost / max(present, tiny));
  cover = select(active, max(cover - shrinkage, c.least_cover), cover);
  changes.move_tracked(pair, where(active, lost));
}

// After Abel and Boutle (2012).
template <class V>
TASKRUN_INLINE void evaporate_rain(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air,
                                   V clear_cover, V humidity_limit, V& cover, Changes<V>& changes) {
  const MaskOf<V> exposed = (clear_cover > tiny) & (changes.estimate[rain] > tiny);
  if (!any(exposed)) return;
  const V saturated = saturation(c, air.water.pressure, air.per_pressure).humidity;
  const V deficit =
      min(humidity_limit, 0.8) * saturated - min(positive(s.water[vapour]), saturated);
  const MaskOf<V> active = exposed & (deficit > 0);
  if (!any(active)) return;

  const V t = s.temperature;
  const V over_water = air.water.pressure * c.vapour_to_dry;
  const V log_slope = log_drop_slope(c, air, select(active, changes.estimate[rain] / cover, 1));
  const V relative_t = t * (1.0 / 273);
  const V viscosity = relative_t * sqrt(relative_t) * 393 / (t + 120);
  const V log_fall = 0.3 * log(air.density) + V(0.2) * c.log_reference_density;
  const V ventilated =
      0.78 * exp(-c.still_exponent * log_slope) +
      c.ventilation * exp(log_fall - c.ventilated_exponent * log_slope) / sqrt(viscosity);
  const V resistance = c.resistance_1 * over_water - c.resistance_2 * t * over_water +
                       c.resistance_3 * t * t * t * air.pressure;
  const V rate = V(0.5) * c.dt * t * t * over_water * c.evaporation * viscosity * ventilated /
                 (saturated * resistance);
  lose_to_vapour(c, rain_vapour, active, clear_cover * rate * deficit / (1 + rate), s.cloud, cover,
                 changes);
}

// A law of Sundqvist's kind.
template <class V>
TASKRUN_INLINE void sublimate_snow(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air,
                                   const Cloud<V>& cloud, const ClearAir<V>& clear, V clear_cover,
                                   V humidity_limit, V& cover, Changes<V>& changes) {
  const V saturated = air.saturated.humidity;
  const V humidity = min(clear.humidity, saturated);
  const MaskOf<V> active = (clear_cover > tiny) & (changes.estimate[snow] > tiny) &
                           (humidity < humidity_limit * saturated);
  if (!any(active)) return;
  const V flux =
      sqrt(air.sigma) * changes.estimate[snow] / (c.sublimation_flux * cover * air.flux_to_mass);
  const V rate = c.dt_gravity * c.sublimation * exp(0.5777 * log(select(active, flux, 1)));
  const V amount = clear_cover * rate * (saturated - humidity) / (1 + rate * cloud.ice_correction);
  lose_to_vapour(c, snow_vapour, active, amount, s.cloud, cover, changes);
}

template <class V>
TASKRUN_INLINE void evaporate_precipitation(const ConstantsOf<V>& c, const Start<V>& s,
                                            const Air<V>& air, const Cloud<V>& cloud,
                                            const ClearAir<V>& clear, V clear_cover,
                                            FromAbove<V>& above, Changes<V>& changes) {
  const V raised = (1 - c.evaporation_humidity) * above.largest_cover * clear.per_fraction;
  const V limit = min(max(c.evaporation_humidity + raised, c.evaporation_humidity), 1);
  evaporate_rain(c, s, air, clear_cover, limit, above.cover, changes);
  sublimate_snow(c, s, air, cloud, clear, clear_cover, limit, above.cover, changes);
  changes.transfer[rain_vapour] +=
      where(changes.estimate[rain] < c.least_condensate, changes.estimate[rain]);
  changes.transfer[snow_vapour] +=
      where(changes.estimate[snow] < c.least_condensate, changes.estimate[snow]);
}

}  // namespace cloudsc
}  // namespace taskrun
