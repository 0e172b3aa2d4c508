// Longwave fluxes as net exchanged rates: cooling to space, exchange with the surface, and exchange
// between layers. Two grey problems bracket the last, and the exact clear-sky exchange weighs them.
#pragma once

#include "codelets/radiation/adding.hpp"

namespace taskrun {
namespace radiation {

// The gases' depth of a layer, from layer 0 on, in the grey problem of that part.
template <class Column, class V = typename Column::Number>
TASKRUN_INLINE V grey_depth(const Column& column, int part, int layer) {
  if (part == to_space) return column.get(depth_to_space, layer);
  if (part == with_surface) return column.get(depth_to_surface, layer);
  if (part == least_between_layers)
    return min(column.get(depth_down, layer), column.get(depth_up, layer));
  return layer == 0 ? column.get(depth_down, 0) : column.get(depth_local, layer - 1);
}

struct TimeStep {
  double seconds;
};

struct LongwaveSolver : DoubleBody {
  template <class Real>
  using Constants = TimeStep;
  // Unit flux from the top, unit emission from the surface, and the true sources.
  enum { isothermal, lit_from_below, actual, problems };
  // Each worker has these after those of its Adding.
  enum { upward_sum = Adding<float, Body, problems>::slots, surface_term, slots_of_worker };
  static constexpr int scratch = work;
  static constexpr int workers = 2;
  static constexpr int most_workers = workers;
  static constexpr int slots = workers * slots_of_worker;

  template <class V, class Column>
  static TASKRUN_INLINE void run(const TimeStep& dt, const Column& column) {
    const int first = column.worker() * slots_of_worker;
    for (int part = column.worker(); part < parts; part += column.workers()) {
      const V top = transmitted(grey_depth(column, part, 0));
      const V emitted = emission(column.get(temperature, 0)) * (1 - top);
      Adding<V, Column, problems> adding(column, first, {{top, 0}, {0, 0}, {emitted, 0}});
      descend<V>(column, part, adding);
      ascend<V>(column, part, part < least_between_layers ? dt.seconds : 0, first, adding);
      V sum = 0;
      for (int k = 0; k <= column.levels(); ++k) {
        if (k > 0) sum += column.recall(first + surface_term, k);
        if (k == column.levels() && part == with_surface)
          sum += surface_correction<V>(column, dt.seconds);
        column.set(longwave_parts, part * (column.levels() + 1) + k,
                   sum + column.recall(first + upward_sum, k));
      }
    }
  }

 private:
  template <class V, class Column>
  static TASKRUN_INLINE TwoStream<V> region_of(const Column& column, int layer, int region,
                                               V gases) {
    const int row = region * column.levels() + layer - 1;
    const V backscatter = 2 * column.get(longwave_backscatter, row);
    return {gases + 2 * column.get(longwave_absorption, row) + backscatter, backscatter};
  }

  // Keeps a thin layer from overshooting within a time step.
  template <class V, class Column>
  static TASKRUN_INLINE V damping(const Column& column, int layer, double dt) {
    const V t = column.get(temperature, layer - 1);
    return 4 * stefan_boltzmann * gravity * dt * (t * t * t) /
           (column.get(heat_capacity, layer - 1) * column.get(thickness, layer - 1));
  }

  template <class V, class Column>
  static TASKRUN_INLINE void descend(const Column& column, int part,
                                     Adding<V, Column, problems>& adding) {
    Pair<V> share{0, 0};
    for (int layer = 1; layer <= column.levels(); ++layer) {
      const Borders<V> borders(column, layer);
      const V gases = grey_depth(column, part, layer);
      const TwoStream<V> in_clear = region_of(column, layer, clear, gases);
      const TwoStream<V> in_cloud = region_of(column, layer, cloudy, gases);
      const Pair<V> absorbed{1 - in_clear.transmission - in_clear.reflection,
                             1 - in_cloud.transmission - in_cloud.reflection};
      share = borders.share;
      const Pair<V> sources[problems] = {
          {0, 0}, {0, 0}, emission(column.get(temperature, layer - 1)) * (absorbed * share)};
      adding.descend(layer, borders, in_clear, in_cloud, sources, sources);
    }
    const V greyness = min(column.get(emissivity), 1);
    adding.turn_at_surface(
        1 - greyness,
        {{0, 0}, greyness * share, greyness * emission(column.get(surface_temperature)) * share});
  }

  // Cooling to space sums upward, and exchange with the surface downward, so that has to wait. The
  // exchange between layers is what the two leave of the actual flux.
  template <class V, class Column>
  static TASKRUN_INLINE void ascend(const Column& column, int part, double dt, int first,
                                    Adding<V, Column, problems>& adding) {
    const bool is_between = part >= least_between_layers;
    const V surface = emission(column.get(surface_temperature));
    V from_top = adding.net(isothermal, column.levels());
    V from_below = -adding.net(lit_from_below, column.levels());
    // In very humid air this is 1e107 times 1e-108.
    V cooling = -surface *
                (part == to_space ? min(column.get_double(surface_ratio) * from_top, 1) : from_top);
    for (int k = column.levels();; --k) {
      column.keep(first + upward_sum, k,
                  is_between         ? adding.net(actual, k) - cooling
                  : part == to_space ? cooling
                                     : 0);
      if (k == 0) return;
      adding.ascend(k);
      const V own = emission(column.get(temperature, k - 1));
      const V damped = damping<V>(column, k, dt);
      const V to_top = from_top - adding.net(isothermal, k - 1);
      const V to_ground = -adding.net(lit_from_below, k - 1) - from_below;
      from_top = adding.net(isothermal, k - 1);
      from_below = -adding.net(lit_from_below, k - 1);
      cooling += own * to_top / (1 - damped * to_top);
      const V term = (surface - own) * to_ground / (1 - damped * to_ground);
      column.keep(first + surface_term, k, is_between ? -term : part == with_surface ? term : 0);
    }
  }

  // For a temperature that runs on from the lowest layer to the surface without a jump.
  template <class V, class Column>
  static TASKRUN_INLINE V surface_correction(const Column& column, double dt) {
    const int layer = column.levels();
    const V gases = grey_depth(column, most_between_layers, layer);
    const V cover = cloud_cover(column, layer);
    const V through = min((1 - cover) * region_of(column, layer, clear, gases).transmission +
                              cover * region_of(column, layer, cloudy, gases).transmission,
                          1 - 1e-9);
    const V greyness = min(column.get(emissivity), 1);
    const V absorbed = greyness * (1 - through);
    return (emission(column.get(temperature, layer - 1)) -
            emission(column.get(surface_temperature))) *
           (2 * greyness * ((1 - through) * (1 - 1 / safe_log(through)) - 1) - absorbed) /
           (1 + damping<V>(column, layer, dt) * absorbed);
  }
};

struct Version {
  bool is_original;
};

struct LongwaveNet : DoubleBody {
  template <class Real>
  using Constants = Version;
  // Each grey problem has two slots; the first ends as its clear-sky exchange.
  enum { least = 0, most = 2, spread = 4, excess, slot_count };
  static constexpr int scratch = work;
  static constexpr int slots = slot_count;
  static constexpr int workers = 16;  // so that few columns share a GPU's cache
  static constexpr int most_workers = workers;

  template <class V, class Column>
  static TASKRUN_INLINE void run(const Version& version, const Column& column) {
    const int interfaces = column.levels() + 1;
    for (int turn = column.worker(); turn < 2; turn += column.workers())
      grey_exchange<V>(column, least_between_layers + turn, turn == 0 ? least : most);
    column.meet();
    for (int k = column.worker(); k < interfaces; k += column.workers()) {
      column.keep(spread, k, column.recall(most, k) - column.recall(least, k));
      column.keep(excess, k, column.get(clear_exchange, k) - column.recall(least, k));
    }
    column.meet();
    for (int k = column.worker(); k < interfaces; k += column.workers()) {
      const V beta = clip(
          version.is_original ? local_weight<V>(column, k) : smooth_weight<V>(column, k), 0, 1);
      const V net = column.get(longwave_parts, to_space * interfaces + k) +
                    column.get(longwave_parts, with_surface * interfaces + k) +
                    (1 - beta) * column.get(longwave_parts, least_between_layers * interfaces + k) +
                    beta * column.get(longwave_parts, most_between_layers * interfaces + k) +
                    column.recall(excess, k) - beta * column.recall(spread, k);
      column.set(longwave_net, k, net);
      if (k == column.levels())
        column.set(
            longwave_at_surface, 0,
            emission(column.get(surface_temperature)) + net / min(column.get(emissivity), 1));
    }
  }

 private:
  // Grey transmissions multiply, so the sum over all pairs is two sweeps.
  template <class V, class Column>
  static TASKRUN_INLINE void grey_exchange(const Column& column, int part, int slot) {
    for (int upward = 0; upward < 2; ++upward) {
      V absorbed = 0, emitted = 0;
      for (int step = 0; step <= column.levels(); ++step) {
        const int k = upward == 0 ? step : column.levels() - step;
        if (step > 0) {
          const int layer = k + upward;
          const V through = transmitted(grey_depth(column, part, layer));
          absorbed = absorbed * through + (1 - through);
          emitted =
              emitted * through + (1 - through) * emission(column.get(temperature, layer - 1));
        }
        if (upward == 0) column.keep(slot + 1, k, absorbed);
        column.keep(slot, k,
                    upward == 0
                        ? emitted
                        : column.recall(slot, k) * absorbed - column.recall(slot + 1, k) * emitted);
      }
    }
  }

  // It jumps from 0 to 1 where the spread changes sign, which shows as a false spike of heating.
  template <class V, class Column>
  static TASKRUN_INLINE V local_weight(const Column& column, int k) {
    const V own = column.recall(spread, k);
    const V doubt = 4 / (4 + own * own);
    return ((1 - doubt) * column.recall(excess, k) + 0.1 * doubt * own) / away_from_zero(own, 1e-3);
  }

  // A regression over the interfaces within about 200 hPa.
  template <class V, class Column>
  static TASKRUN_INLINE V smooth_weight(const Column& column, int k) {
    const V here = column.get(interface_pressure, k);
    V weights = 0, products = 0, squares = 0;
    for (int other = 0; other <= column.levels(); ++other) {
      const V distance = (column.get(interface_pressure, other) - here) * (1 / 20000.0);
      const V weight = exp(-distance * distance);
      const V weighed = weight * column.recall(spread, other);
      weights += weight;
      products += weighed * column.recall(excess, other);
      squares += weighed * column.recall(spread, other);
    }
    return (products + 0.4 * weights) / (squares + 4 * weights);
  }
};

}  // namespace radiation
}  // namespace taskrun
