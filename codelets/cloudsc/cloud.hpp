// Processes that make and destroy cloud (Tiedtke 1993; Tompkins, Gierens and Raedel 2007).
// A process is skipped only where it would change nothing, so a column's result never depends on
// its neighbours in a SIMD register.
#pragma once

#include "codelets/cloudsc/state.hpp"

namespace taskrun {
namespace cloudsc {

// The inputs that every active layer needs, beyond its starting state.
template <class V>
struct Given {
  V humidity, humidity_tendency;
  V pressure;
  V old_supersaturation;
  V detrainment, snow_detrainment;  // kg/m2/s
  V updraught_below;                // its condensate
};

template <class V, class Cell>
TASKRUN_INLINE Given<V> read_given(const Cell& cell, bool active, MaskOf<V> convective) {
  Given<V> given{0, 0, 0, 0, cell.layer(PLUDE_IN), 0, 0};
  if (active) {
    given.humidity = cell.layer(PQ);
    given.humidity_tendency = cell.layer(TENDENCY_TMP_Q);
    given.pressure = cell.layer(PAP);
    given.old_supersaturation = cell.layer(PSUPSAT);
  }
  if (active && !cell.is_lowest() && any(convective)) {
    given.snow_detrainment = cell.layer(PSNDE);
    given.updraught_below = cell.layer_below(PLU);
  }
  return given;
}

// What convection and the previous step add to this layer, per step.
template <class V>
struct Forcing {
  V detrained, detrained_snow;
  V reported_detrainment;  // `detrained`, but in the lowest layer the unused flux, as in the IFS
  V updraught_below;
  V old_supersaturation;
};

template <class V>
TASKRUN_INLINE Forcing<V> forcing_of(const ConstantsOf<V>& c, const Given<V>& given, bool is_lowest,
                                     MaskOf<V> convective, V flux_to_mass) {
  const V amount = flux_to_mass * given.detrainment;
  const V detrained =
      where(convective & (amount > c.least_condensate) & (given.updraught_below > tiny), amount);
  return {detrained, where(convective, flux_to_mass * given.snow_detrainment),
          is_lowest ? given.detrainment : detrained, given.updraught_below,
          where(given.old_supersaturation > tiny, given.old_supersaturation)};
}

// The inputs that only layers with some activity need.
template <class V>
struct Motion {
  V flux_above, flux_below;  // convective mass flux, kg/m2/s
  V velocity;                // Pa/s
  V heating;                 // K/s
};

template <class V, class Cell>
TASKRUN_INLINE Motion<V> read_motion(const Cell& cell) {
  return {cell.layer(PMFU) + cell.layer(PMFD), cell.layer_below(PMFU) + cell.layer_below(PMFD),
          cell.layer(PVERVEL), cell.layer(PHRSW) + cell.layer(PHRLW)};
}

// What several cloud processes share.
template <class V>
struct Cloud {
  V condensate;  // liquid and ice
  V liquid_part, ice_part;
  V per_fraction;
  V saturation, saturation_slope;  // of a mixed-phase cloud
  V largest_evaporation;           // that saturates the box; each process may use all of it
  V ice_correction;                // for latent heat, with ice coefficients at all temperatures
  MaskOf<V> makes_liquid;
};

template <class V>
TASKRUN_INLINE Cloud<V> cloud_of(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air) {
  Cloud<V> cloud;
  cloud.condensate = s.water[liquid] + s.water[ice];
  const MaskOf<V> present = cloud.condensate > c.least_condensate;
  cloud.liquid_part = where(present, s.water[liquid] / max(cloud.condensate, tiny));
  cloud.ice_part = where(present, 1 - cloud.liquid_part);
  cloud.per_fraction = 1 / max(s.cloud, tiny);

  const V ice_slope = c.ice_slope * square(air.frozen.per_excess);
  const Saturation<V> mixed = saturation(
      c, blend(s.liquid_share, air.water.pressure, air.frozen.pressure), air.per_pressure);
  cloud.saturation = mixed.humidity;
  cloud.saturation_slope =
      blend(s.liquid_share, c.water_slope * square(air.water.per_excess), ice_slope) *
      mixed.moisture_factor * mixed.humidity;
  cloud.largest_evaporation =
      positive((mixed.humidity - s.water[vapour]) /
               (1 + latent_warming(c, s.liquid_share) * cloud.saturation_slope));
  cloud.ice_correction = 1 + c.sublimation_warming * ice_slope * air.saturated.moisture_factor *
                                 air.saturated.humidity;
  cloud.makes_liquid = s.temperature > c.homogeneous_freezing;
  return cloud;
}

template <class V>
TASKRUN_INLINE void condense(Changes<V>& changes, const Cloud<V>& cloud, V amount) {
  changes.move_tracked(liquid_vapour, where(cloud.makes_liquid, -amount));
  changes.move_tracked(ice_vapour, where(!cloud.makes_liquid, -amount));
}

template <class V>
TASKRUN_INLINE void evaporate(Changes<V>& changes, const Cloud<V>& cloud, V amount) {
  changes.transfer[liquid_vapour] += cloud.liquid_part * amount;
  changes.transfer[ice_vapour] += cloud.ice_part * amount;
}

template <class V>
TASKRUN_INLINE void remove_supersaturation(const ConstantsOf<V>& c, const Start<V>& s,
                                           const Air<V>& air, const Cloud<V>& cloud, V old_excess,
                                           Changes<V>& changes) {
  const V clear = 1 - s.cloud;
  const V saturated = air.saturated.humidity;
  const V limit =
      select(air.below_melting, s.cloud + air.supersaturation_limit * clear, 1) * saturated;
  const V excess = select(clear < c.least_cloud, s.water[vapour] - limit,
                          s.water[vapour] - s.cloud * saturated - clear * limit) /
                   cloud.ice_correction;
  const MaskOf<V> clouds_over = (excess > tiny) | (old_excess > tiny);
  if (!any(clouds_over)) return;
  condense(changes, cloud, where(excess > tiny, excess));
  changes.import_tracked(liquid, where(cloud.makes_liquid, old_excess));
  changes.import_tracked(ice, where(!cloud.makes_liquid, old_excess));
  changes.cloud = where(clouds_over, clear * select(air.below_melting, c.koop_share, 1));
}

template <class V>
TASKRUN_INLINE void detrain(const Start<V>& s, const Forcing<V>& f, Changes<V>& changes) {
  changes.detrained_snow = f.detrained_snow;
  if (!any(f.detrained > 0)) return;
  changes.cloud += f.detrained / max(f.updraught_below, tiny);
  changes.imported[liquid] += s.liquid_share * f.detrained;
  changes.imported[ice] += (1 - s.liquid_share) * f.detrained;
}

// Air sinks around convective updraughts, and brings the cloud of the layer above with it.
template <class V, class Cell>
TASKRUN_INLINE void subside(const ConstantsOf<V>& c, const Cell& cell, const Start<V>& s,
                            const Air<V>& air, const Cloud<V>& cloud, const Motion<V>& motion,
                            const FromAbove<V>& above, Changes<V>& changes) {
  changes.subsidence = positive(air.flux_to_mass * motion.flux_below);
  const V inflow = positive(air.flux_to_mass * motion.flux_above);
  const V liquid_in = inflow * above.new_liquid;
  const V ice_in = inflow * above.new_ice;
  if (cell.level() == c.first_active || !any(inflow > 0)) return;

  const V warming = c.kappa * (above.temperature + s.temperature) / (2 * cell.upper(PAPH)) *
                    (air.pressure - above.pressure);
  const V limit =
      min(above.new_cloud * warming * cloud.saturation_slope, cloud.largest_evaporation);
  const V liquid_lost = min(liquid_in, limit);
  const V ice_lost = min(ice_in, limit);
  changes.imported[liquid] += liquid_in;
  changes.imported[ice] += ice_in;
  changes.transfer[liquid_vapour] += liquid_lost;
  changes.transfer[ice_vapour] += ice_lost;
  changes.cloud +=
      where((liquid_in - liquid_lost) + (ice_in - ice_lost) >= tiny, inflow * above.new_cloud);
}

template <class V>
TASKRUN_INLINE void erode(const ConstantsOf<V>& c, const Start<V>& s, const Cloud<V>& cloud,
                          MaskOf<V> near_convection, Changes<V>& changes) {
  const V rate = c.erosion_rate * c.dt * select(near_convection, c.convective_erosion, 1);
  const V wanted = s.cloud * rate * positive(cloud.saturation - s.water[vapour]);
  const V amount =
      where(cloud.condensate > tiny, min(min(wanted, cloud.largest_evaporation), cloud.condensate));
  changes.cloud -= amount / (max(cloud.condensate, tiny) * cloud.per_fraction);
  evaporate(changes, cloud, amount);
}

// How vertical motion and radiation change the saturation humidity over the step.
template <class V>
TASKRUN_INLINE V saturation_change(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air,
                                   const Cloud<V>& cloud, const Motion<V>& motion) {
  const V lapse = c.kappa * s.temperature * air.per_pressure;
  const V fastest = s.thickness * c.per_dt;
  const V omega = motion.velocity + V(0.5) * c.gravity * (motion.flux_above + motion.flux_below);
  const V trial = s.temperature + c.dt * lapse * min(max(omega, -fastest), fastest) +
                  c.dt * min(max(motion.heating, -lapse * fastest), lapse * fastest);
  return readjusted_saturation(c, cloud.saturation, max(trial, 160), air.per_pressure) -
         cloud.saturation;
}

template <class V>
TASKRUN_INLINE void adjust_existing_cloud(const ConstantsOf<V>& c, const Start<V>& s,
                                          const Air<V>& air, const Cloud<V>& cloud, V change,
                                          Changes<V>& changes) {
  const V dried = s.cloud * min(change, cloud.condensate * cloud.per_fraction);
  evaporate(changes, cloud, where(change > 0, min(dried, cloud.largest_evaporation)));

  const MaskOf<V> grows = (change <= -c.least_condensate) & (s.cloud > tiny);
  if (!any(grows)) return;
  const V dry_share = 1 - c.virtual_factor * cloud.saturation;
  const V slope = heat_slope(c, s.liquid_share, air.water, air.frozen);
  const V available = select(
      s.cloud > 0.99,
      (s.water[vapour] - cloud.saturation) * dry_share / (dry_share + cloud.saturation * slope),
      (s.water[vapour] - s.cloud * cloud.saturation) * cloud.per_fraction);
  const V amount = s.cloud * positive(min(-change, available));
  condense(changes, cloud, where(grows & (amount >= c.least_condensate), amount));
}

// The clear part of the box.
template <class V>
struct ClearAir {
  V per_fraction;
  V humidity;
  V nucleation;  // the humidity at which it clouds over
  MaskOf<V> can_form_cloud;
};

template <class V>
TASKRUN_INLINE ClearAir<V> clear_air_of(const Start<V>& s, const Air<V>& air) {
  ClearAir<V> clear;
  clear.per_fraction = 1 / max(1 - s.cloud, tiny);
  clear.humidity =
      positive((s.water[vapour] - s.cloud * air.saturated.humidity) * clear.per_fraction);
  clear.nucleation = air.supersaturation_limit * air.saturated.humidity;
  clear.can_form_cloud = (s.cloud < 1 - tiny) & (clear.humidity < clear.nucleation) &
                         (air.critical_humidity * clear.nucleation <= clear.humidity);
  return clear;
}

template <class V>
TASKRUN_INLINE void form_new_cloud(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air,
                                   const Cloud<V>& cloud, const ClearAir<V>& clear, V change,
                                   Changes<V>& changes) {
  const MaskOf<V> forms = clear.can_form_cloud & (change <= -c.least_condensate);
  if (!any(forms)) return;
  const V free = 1 - s.cloud;
  const V deficit = 2 * (clear.nucleation - clear.humidity);
  const V cooling = -air.supersaturation_limit * change;
  const V fraction = min(free * cooling / max(deficit, tiny), free);
  V amount = 0.5 * cooling * fraction;
  amount = select(cooling > deficit * clear.per_fraction,
                  min(amount, free * cooling - clear.nucleation + s.water[vapour]), amount);
  const MaskOf<V> kept = forms & (amount >= c.least_condensate);
  changes.cloud += where(kept, fraction);
  condense(changes, cloud, where(kept, amount));
}

// Ice grows at the expense of supercooled liquid (Rotstayn, Ryan and Katzfey 2000).
template <class V>
TASKRUN_INLINE void deposit_ice(const ConstantsOf<V>& c, const Start<V>& s, const Air<V>& air,
                                const Cloud<V>& cloud, V cloud_depth, Changes<V>& changes) {
  const MaskOf<V> active = air.below_melting & (changes.estimate[liquid] > c.least_condensate);
  if (!any(active & (s.cloud > 0))) return;
  const V t = s.temperature;
  const V over_ice = air.frozen.pressure * c.vapour_to_dry;
  const V excess = air.supersaturation_limit - 1;
  const V log_nuclei_per_litre = 12.96 * excess / air.supersaturation_limit - 0.639;
  const V nuclei = 1000 * exp(log_nuclei_per_litre);  // per m3
  const V nuclei_per_kg = nuclei * air.per_density;

  const V per_t = 1 / t;
  const V conduction = V(c.sublimation_heat) * (1 / 0.024) *
                       (V(c.sublimation_heat) * c.per_r_vapour * per_t - 1) * per_t;
  const V diffusion = c.r_vapour * t * air.pressure / (2.21 * over_ice);
  const V growth =
      (7.8 / 8.87) * exp(0.666 * log(nuclei_per_kg)) * excess / (conduction + diffusion);

  const V before = max(s.water[ice] * cloud.per_fraction, nuclei_per_kg * c.crystal_mass);
  const V grown = positive(V(0.666) * c.dt * growth + exp(0.666 * log(before)));
  const V after = grown * sqrt(grown);
  const V seeded = min(nuclei * (1.0 / 15000), 1);
  const V below_top = c.top_deposition + cloud_depth * c.per_top_depth;
  const V amount = min(positive(s.cloud * (after - before)), changes.estimate[liquid]) *
                   min(seeded + (1 - seeded) * below_top, 1);
  changes.move_tracked(liquid_ice, where(active, amount));
}

}  // namespace cloudsc
}  // namespace taskrun
