// Saturation over water, ice and their mixture. Pressures are already multiplied by R_d / R_v.
#pragma once

#include "codelets/cloudsc/constants.hpp"
#include "devices/patterns/inline.hpp"

namespace taskrun {
namespace cloudsc {

template <class V>
using ConstantsOf = Constants<typename V::Real>;
template <class V>
using MaskOf = typename V::Mask;

template <class V>
TASKRUN_INLINE V positive(V x) {
  return max(x, 0);
}

template <class V>
TASKRUN_INLINE V square(V x) {
  return x * x;
}

template <class V>
TASKRUN_INLINE V blend(V liquid_share, V over_water, V over_ice) {
  return liquid_share * over_water + (1 - liquid_share) * over_ice;
}

template <class V>
TASKRUN_INLINE V liquid_share(const ConstantsOf<V>& c, V temperature) {
  const V clipped = min(max(temperature, c.mixed_bottom), c.mixed_top);
  return min(square((clipped - c.mixed_bottom) * c.mixed_scale), 1);
}

// The Tetens law for one phase.
template <class V>
struct Phase {
  V pressure;
  V per_excess;  // 1 / (T - offset)
};

template <class V>
TASKRUN_INLINE Phase<V> saturate(const ConstantsOf<V>& c, V temperature, V exponent, V offset) {
  const V per_excess = 1 / (temperature - offset);
  return {c.melting_pressure * exp(exponent * (temperature - c.melting_point) * per_excess),
          per_excess};
}

template <class V>
TASKRUN_INLINE Phase<V> over_water(const ConstantsOf<V>& c, V temperature) {
  return saturate<V>(c, temperature, c.water_exponent, c.water_offset);
}

template <class V>
TASKRUN_INLINE Phase<V> over_ice(const ConstantsOf<V>& c, V temperature) {
  return saturate<V>(c, temperature, c.ice_exponent, c.ice_offset);
}

// Latent heat times the logarithmic slope of saturation, for a mixed-phase cloud.
template <class V>
TASKRUN_INLINE V heat_slope(const ConstantsOf<V>& c, V share, Phase<V> water, Phase<V> frozen) {
  return blend(share, c.water_heat_slope * square(water.per_excess),
               c.ice_heat_slope * square(frozen.per_excess));
}

template <class V>
TASKRUN_INLINE V latent_warming(const ConstantsOf<V>& c, V share) {
  return blend<V>(share, c.vaporisation_warming, c.sublimation_warming);
}

template <class V>
struct Saturation {
  V humidity;  // kg/kg
  V moisture_factor;
};

template <class V>
TASKRUN_INLINE Saturation<V> saturation(const ConstantsOf<V>& c, V vapour_pressure,
                                        V per_pressure) {
  const V ratio = min(vapour_pressure * per_pressure, 0.5);
  const V factor = 1 / (1 - c.virtual_factor * ratio);
  return {ratio * factor, factor};
}

// What saturated air holds after it is brought to `temperature`. The scheme makes exactly two
// Newton steps, converged or not.
template <class V>
TASKRUN_INLINE V readjusted_saturation(const ConstantsOf<V>& c, V humidity, V temperature,
                                       V per_pressure) {
  for (int step = 0; step < 2; ++step) {
    const V share = liquid_share(c, temperature);
    Phase<V> water{0, 0};
    Phase<V> frozen{0, 0};
    if (any(share > 0)) water = over_water(c, temperature);
    if (any(share < 1)) frozen = over_ice(c, temperature);
    const Saturation<V> mixed =
        saturation(c, blend(share, water.pressure, frozen.pressure), per_pressure);
    const V condensed = (humidity - mixed.humidity) / (1 + mixed.humidity * mixed.moisture_factor *
                                                               heat_slope(c, share, water, frozen));
    temperature += latent_warming(c, share) * condensed;
    humidity -= condensed;
  }
  return humidity;
}

}  // namespace cloudsc
}  // namespace taskrun
