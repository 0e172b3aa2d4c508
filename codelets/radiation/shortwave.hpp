// Shortwave fluxes: the sun's beam, and the diffuse light that it feeds.
#pragma once

#include "codelets/radiation/adding.hpp"

namespace taskrun {
namespace radiation {

// What one region of a layer does to a unit of the beam.
template <class V>
struct Sunlit {
  TwoStream<V> diffuse;
  V beam, down, up;
};

struct Sun {
  double irradiance;  // W/m2
  bool is_original;
};

struct ShortwaveSolver : DoubleBody {
  template <class Real>
  using Constants = Sun;
  enum { beam_slot = Adding<float, Body, 1>::slots, slot_count };
  static constexpr int scratch = work;
  static constexpr int slots = slot_count;

  template <class V, class Column>
  static TASKRUN_INLINE void run(const Sun& c, const Column& column) {
    const V sun = sun_of(column);
    const V mass = air_mass(sun);
    Pair<V> beam{c.irradiance * sun * transmitted(0.5 * mass * column.get(beam_depth, 0)), 0};
    column.keep(beam_slot, 0, beam.sum());
    Adding<V, Column, 1> adding(column, 0, {{0, 0}});
    for (int layer = 1; layer <= column.levels(); ++layer) {
      const Borders<V> borders(column, layer);
      const V rayleigh =
          1.126e-6 * column.get(thickness, layer - 1) *
          exp((0.2444 - 1) * log(1 + mass * column.get(pressure, layer - 1) * (1 / 168000.0)));
      const Sunlit<V> in_clear = region_of(column, layer, clear, rayleigh, mass);
      const Sunlit<V> in_cloud = region_of(column, layer, cloudy, rayleigh, mass);
      const Pair<V> entering = borders.from_above * beam;
      adding.descend(layer, borders, in_clear.diffuse, in_cloud.diffuse,
                     {Pair<V>{in_clear.down, in_cloud.down} * entering},
                     {Pair<V>{in_clear.up, in_cloud.up} * entering}, c.is_original);
      beam = Pair<V>{in_clear.beam, in_cloud.beam} * entering;
      column.keep(beam_slot, layer, beam.sum());
    }

    adding.turn_at_surface(clip(column.get(diffuse_albedo), 0, 1),
                           {clip(column.get(direct_albedo), 0, 1) * beam});
    column.set(direct_at_surface, 0, beam.sum());
    column.set(diffuse_at_surface, 0, adding.downward(0, column.levels()));
    for (int k = column.levels(); k >= 0; --k) {
      column.set(shortwave_net, k, column.recall(beam_slot, k) + adding.net(0, k));
      if (k > 0) adding.ascend(k);
    }
  }

 private:
  template <class V, class Column>
  static TASKRUN_INLINE Sunlit<V> region_of(const Column& column, int layer, int region, V rayleigh,
                                            V mass) {
    const int row = region * column.levels() + layer - 1;
    const V absorption = column.get(shortwave_absorption, row);
    const V scattering = column.get(shortwave_scattering, row);
    const V upscatter = column.get(shortwave_upscatter, row);
    const V backscatter = 2 * column.get(shortwave_backscatter, row) + rayleigh;
    const V loss = backscatter + 2 * absorption + column.get(diffuse_depth, layer - 1);
    const TwoStream<V> diffuse(loss, backscatter);

    // The solution is singular where beam and diffuse light decay alike.
    const V extinction = 0.5 * column.get(beam_depth, layer) + rayleigh + absorption + scattering;
    const V resonance = diffuse.decay / (extinction + tiny<V>());
    const V slant = resonance + away_from_zero(mass - resonance, 1e-12);
    const V to_up = slant * (upscatter + 0.5 * rayleigh);
    const V to_down = slant * (scattering - upscatter + 0.5 * rayleigh);
    const V depth = slant * extinction;
    const V beam = transmitted(depth);
    const V scale = 1 / (depth * depth - diffuse.decay * diffuse.decay + tiny<V>());
    const V rising = (to_up * (depth - loss) - backscatter * to_down) * scale;
    const V sinking = -(to_down * (depth + loss) + backscatter * to_up) * scale;
    return {diffuse, beam,
            sinking * (beam - diffuse.transmission) - rising * diffuse.reflection * beam,
            rising * (1 - diffuse.transmission * beam) - sinking * diffuse.reflection};
  }
};

}  // namespace radiation
}  // namespace taskrun
