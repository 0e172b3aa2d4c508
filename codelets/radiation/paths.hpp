// The gases' depth of each layer, as seen along paths from the top and from the surface.
#pragma once

#include "codelets/radiation/gases.hpp"

namespace taskrun {
namespace radiation {

struct LongwavePaths : DoubleBody {
  using Tables = LongwaveTables<double>;
  template <class Real>
  using Constants = Tables;
  // A route is a direction and a table, and has the slot of its number. The last is each layer
  // alone.
  enum { down = 0, up = Tables::count, alone = 2 * Tables::count };
  static constexpr int scratch = work;
  static constexpr int slots = alone;
  static constexpr int workers = alone + 1;
  static constexpr int most_workers = workers;

  template <class V, class Column>
  static TASKRUN_INLINE void run(const Tables& c, const Column& column) {
    for (int route = column.worker(); route <= alone; route += column.workers())
      follow<V>(c.table[route == alone ? Tables::slope : route % Tables::count], column, route);
    column.meet();
    for (int turn = column.worker(); turn < 2; turn += column.workers())
      take_differences<V>(column, turn == 0);
  }

 private:
  template <class V, class Column>
  static TASKRUN_INLINE void follow(const GasTable<double>& table, const Column& column,
                                    int route) {
    Path<V> path = Path<V>::empty();
    for (int step = 0; step < column.levels() + (route == alone ? 0 : 1); ++step) {
      const int layer = route < up ? step : column.levels() - step;
      if (route == alone) path = Path<V>::empty();
      path.add(table, amounts_of<V>(table, column, layer));
      const V depth = Mixture<V>(table, path).depth();
      if (route == alone)
        column.set(depth_local, layer - 1, depth);
      else
        column.keep(route, layer, depth);
    }
  }

  // The slope table's weight for the exchange between a layer and the surface.
  template <class V>
  static TASKRUN_INLINE V weight_against_surface(V kelvin, V surface) {
    const V r = kelvin / surface;
    const V powers = 1 + r * (1 + r * (1 + r));
    return slope_weight(surface * (1 + r * powers) / powers);
  }

  // Each layer also gets the depth that its own temperature sees.
  template <class V, class Column>
  static TASKRUN_INLINE void take_differences(const Column& column, bool downward) {
    const int route = downward ? down : up;
    const V surface = column.get(surface_temperature);
    V last_depth = 0, last_planck = 1, last_slope = 1;
    V seen = 1, last_seen_depth = 0, below_top = 0;
    for (int step = 0; step <= column.levels(); ++step) {
      const int layer = downward ? step : column.levels() - step;
      const V depth = column.recall(route + Tables::slope, layer);
      const V planck = transmitted(column.recall(route + Tables::planck, layer));
      const V slope = transmitted(depth);
      const V kelvin = column.get(temperature, layer > 0 ? layer - 1 : 0);
      const V weight = downward ? slope_weight(kelvin) : weight_against_surface(kelvin, surface);
      seen += (planck - last_planck) + weight * ((slope - last_slope) - (planck - last_planck));
      const V seen_depth = -safe_log(seen);
      const V own = positive(seen_depth - last_seen_depth);
      column.set(downward ? depth_down : depth_up, layer, positive(depth - last_depth));
      column.set(downward ? depth_to_space : depth_to_surface, layer, own);
      if (layer > 0) below_top += own;
      last_depth = depth;
      last_planck = planck;
      last_slope = slope;
      last_seen_depth = seen_depth;
    }
    if (!downward) return;
    const V planck = transmitted(column.recall(up + Tables::planck, 1));
    const V slope = transmitted(column.recall(up + Tables::slope, 1));
    column.set_double(surface_ratio,
                      (planck + slope_weight(surface) * (slope - planck)) / transmitted(below_top));
  }
};

// The beam comes down, and what the surface reflects goes up with the sums that it has by then.
struct ShortwavePaths : DoubleBody {
  template <class Real>
  using Constants = GasTable<double>;

  template <class V, class Column>
  static TASKRUN_INLINE void run(const GasTable<double>& table, const Column& column) {
    const int levels = column.levels();
    const V slant = 0.5 * air_mass(sun_of(column));
    Path<V> path = Path<V>::empty();
    V last = 0;
    for (int step = 0; step <= 2 * levels; ++step) {
      const bool is_beam = step <= levels;
      const int layer = is_beam ? step : 2 * levels + 1 - step;
      path.add(table, amounts_of<V>(table, column, layer, is_beam ? slant : 1,
                                    is_beam ? slant : diffuse_factor));
      const V depth = shortwave_depth(table, path);
      if (is_beam)
        column.set(beam_depth, layer, positive(depth - last) / slant);
      else
        column.set(diffuse_depth, layer - 1, positive(depth - last));
      last = depth;
    }
  }
};

}  // namespace radiation
}  // namespace taskrun
