// The optical depths of clouds and aerosols, already delta-scaled. A layer has a clear region with
// aerosols alone, and a cloudy one with both.
#pragma once

#include "codelets/radiation/common.hpp"

namespace taskrun {
namespace radiation {

template <class V>
struct Depths {
  V absorption, scattering;
  V backscatter;  // of diffuse light
  V upscatter;    // of the beam
};

template <class V>
struct Droplets {
  V content;  // g/m3 in the cloud
  V absorption, scattering;
  V forward;  // scattering times asymmetry
};

template <class V, class Real>
TASKRUN_INLINE V rational(const Real* k, V x) {
  return quadratic(k, x) / (1 + x * (k[3] + x * k[4]));
}

// Of liquid (0) or ice (1).
template <class V, class Real, class Column>
TASKRUN_INLINE Droplets<V> droplets_of(const Particles<Real>& c, const Column& column, int layer,
                                       int phase) {
  const int row = layer - 1;
  const V mean = positive(column.get(cloud_liquid + phase, row));
  if (!any(mean > 0)) return {0, 0, 0, 0};
  const Phase<Real>& fit = c.phase[phase];
  const V ratio = mean / cloud_cover(column, layer);
  const V content = 1000 * ratio * column.get(pressure, row) /
                    (column.get(gas_constant, row) * column.get(temperature, row));
  const V size = fit.size[2] + fit.size[3] * exp(fit.size[4] * safe_log(content));
  const V x = log(clip(size, fit.size[0], fit.size[1]));
  const V path = ratio * column.get(thickness, row) * (1 / gravity);
  const V scattering = path * exp(rational(fit.scattering, x));
  return {content, path * exp(rational(fit.absorption, x)), scattering,
          0.5 * scattering / (1 + exp(-2 * rational(fit.asymmetry, x)))};
}

template <class V, class Real, class Column>
TASKRUN_INLINE Depths<V> aerosols_of(const Particles<Real>& c, const Column& column, int layer,
                                     V sun) {
  Depths<V> sum{0, 0, 0, 0};
  if (!column.has(aerosol)) return sum;
  for (int type = 0; type < aerosol_types; ++type) {
    const V depth = column.get(aerosol, (layer - 1) * aerosol_types + type);
    const V scattering = depth * c.scattering[type];
    sum.absorption += depth * c.absorption[type];
    sum.scattering += scattering;
    sum.backscatter += scattering * c.backscatter[type];
    sum.upscatter += scattering * (0.5 + c.upscatter[type] * sun);
  }
  return sum;
}

template <class Column, class V = typename Column::Number>
TASKRUN_INLINE void set_regions(const Column& column, int field, int layer, V of_aerosols,
                                V of_cloud) {
  column.set(field, clear * column.levels() + layer - 1, of_aerosols);
  column.set(field, cloudy * column.levels() + layer - 1, of_aerosols + of_cloud);
}

template <class V>
TASKRUN_INLINE V backscatter_of(const Droplets<V>& liquid, const Droplets<V>& ice) {
  return 0.5 * (liquid.scattering + ice.scattering) - 0.375 * (liquid.forward + ice.forward);
}

struct LongwaveOptics : Body {
  template <class Real>
  using Constants = Particles<Real>;
  static constexpr int workers = 4;
  static constexpr int most_workers = 16;

  template <class V, class Real, class Column>
  static TASKRUN_INLINE void run(const Particles<Real>& c, const Column& column) {
    for (int layer = 1 + column.worker(); layer <= column.levels(); layer += column.workers()) {
      const Droplets<V> liquid = droplets_of<V>(c, column, layer, 0);
      const Droplets<V> ice = droplets_of<V>(c, column, layer, 1);
      const Depths<V> haze = aerosols_of<V>(c, column, layer, 0);
      set_regions(column, longwave_absorption, layer, haze.absorption,
                  liquid.absorption + ice.absorption);
      set_regions(column, longwave_backscatter, layer, haze.backscatter,
                  backscatter_of(liquid, ice));
    }
  }
};

// Clouds absorb less of light that other clouds and the gases have filtered already.
struct ShortwaveOptics : Body {
  template <class Real>
  using Constants = Particles<Real>;
  // The first two slots are each phase's absorption, and the next two its weight.
  enum { weight = 2, aerosol_absorption = 4, extinction, clouds_above, gases_above, slot_count };
  static constexpr int scratch = work;
  static constexpr int slots = slot_count;
  static constexpr int workers = 4;
  static constexpr int most_workers = 16;

  template <class V, class Real, class Column>
  static TASKRUN_INLINE void run(const Particles<Real>& c, const Column& column) {
    const V sun = sun_of(column);
    for (int layer = 1 + column.worker(); layer <= column.levels(); layer += column.workers())
      scatter<V>(c, column, layer, sun);
    column.meet();
    if (column.worker() == 0) sum_from_top<V>(column, sun);
    column.meet();
    for (int layer = 1 + column.worker(); layer <= column.levels(); layer += column.workers())
      set_regions(column, shortwave_absorption, layer, column.recall(aerosol_absorption, layer),
                  saturated_absorption<V>(c, column, layer));
  }

 private:
  template <class V, class Real, class Column>
  static TASKRUN_INLINE void scatter(const Particles<Real>& c, const Column& column, int layer,
                                     V sun) {
    const Droplets<V> liquid = droplets_of<V>(c, column, layer, 0);
    const Droplets<V> ice = droplets_of<V>(c, column, layer, 1);
    const Depths<V> haze = aerosols_of<V>(c, column, layer, sun);
    const V scattering = liquid.scattering + ice.scattering;
    set_regions(column, shortwave_scattering, layer, haze.scattering, scattering);
    set_regions(column, shortwave_backscatter, layer, haze.backscatter,
                backscatter_of(liquid, ice));
    set_regions(column, shortwave_upscatter, layer, haze.upscatter,
                0.5 * scattering - 0.75 * sun * (liquid.forward + ice.forward));
    const V per_content = 1 / (liquid.content + ice.content + tiny<V>());
    column.keep(0, layer, liquid.absorption);
    column.keep(1, layer, ice.absorption);
    column.keep(weight, layer, liquid.content * per_content);
    column.keep(weight + 1, layer, ice.content * per_content);
    column.keep(aerosol_absorption, layer, haze.absorption);
    column.keep(extinction, layer, liquid.absorption + ice.absorption + scattering);
  }

  // Down to each interface.
  template <class V, class Column>
  static TASKRUN_INLINE void sum_from_top(const Column& column, V sun) {
    const V slant = 0.5 * air_mass(sun);
    V clouds = 0, gases = 0;
    for (int layer = 0; layer <= column.levels(); ++layer) {
      if (layer > 0) clouds += cloud_cover(column, layer) * column.recall(extinction, layer);
      gases += slant * column.get(beam_depth, layer);
      column.keep(clouds_above, layer, clouds);
      column.keep(gases_above, layer, gases);
    }
  }

  template <class V, class Real, class Column>
  static TASKRUN_INLINE V saturated_absorption(const Particles<Real>& c, const Column& column,
                                               int layer) {
    V filtered = column.recall(extinction, layer);
    if (!any(filtered > 0)) return 0;
    const V above = column.recall(clouds_above, layer - 1);
    const V below =
        column.recall(clouds_above, column.levels()) - column.recall(clouds_above, layer);
    for (int phase = 0; phase < 2; ++phase) {
      const Real* const s = c.phase[phase].saturation;
      filtered += column.recall(weight + phase, layer) *
                  (s[0] * above + s[1] * below + s[2] * column.recall(gases_above, layer));
    }
    V absorption = 0;
    for (int phase = 0; phase < 2; ++phase) {
      const Real* const s = c.phase[phase].saturation;
      absorption +=
          column.recall(phase, layer) * exp(-s[5] * log(1 + exp(s[4] * safe_log(filtered / s[3]))));
    }
    return absorption;
  }
};

}  // namespace radiation
}  // namespace taskrun
