// Between a model's state and the scheme: its inputs from the state, and heating from its fluxes.
#pragma once

#include "codelets/radiation/common.hpp"

namespace taskrun {
namespace radiation {

struct Nothing {};

struct LayerBody : Body {
  template <class Real>
  using Constants = Nothing;
  static constexpr int workers = 4;
  static constexpr int most_workers = 16;
};

// Moist air with present-day carbon dioxide and a fixed ozone profile, over a surface that is as
// warm as the lowest layer.
struct Air : LayerBody {
  template <class Real>
  struct Constants {
    Real top_ozone;
    Real pressure[ozone_points];
    Real slope[ozone_points - 1];  // of the ozone, from each point to the next
  };

  template <class V, class Real, class Column>
  static TASKRUN_INLINE void run(const Constants<Real>& c, const Column& column) {
    for (int row = column.worker(); row < column.levels(); row += column.workers()) {
      const V upper = column.get(interface_pressure, row);
      const V lower = column.get(interface_pressure, row + 1);
      const V q = column.get(humidity, row);
      const V p = 0.5 * (upper + lower);
      column.set(pressure, row, p);
      column.set(thickness, row, lower - upper);
      column.set(gas_constant, row, r_dry * (1 - q) + r_vapour * q);
      column.set(heat_capacity, row, 1004.7088578330674 * (1 - q) + 1846.0999732335515 * q);
      column.set(carbon_dioxide_ratio, row, 5.911e-4);

      V ratio = c.top_ozone;  // a sum of ramps, since columns cannot look up different entries
      for (int point = 0; point + 1 < ozone_points && any(p > c.pressure[point]); ++point)
        ratio += c.slope[point] *
                 (clip(p, c.pressure[point], c.pressure[point + 1]) - c.pressure[point]);
      column.set(ozone_ratio, row + 1, ratio);
      if (row == 0) column.set(ozone_ratio, 0, ratio);
      if (row + 1 == column.levels())
        column.set(surface_temperature, 0, column.get(temperature, row));
    }
  }
};

// Rain, snow, and condensate outside of clouds do not count.
struct CloudWater : LayerBody {
  template <class V, class Column>
  static TASKRUN_INLINE void run(const Nothing&, const Column& column) {
    for (int row = column.worker(); row < column.levels(); row += column.workers())
      for (int phase = 0; phase < 2; ++phase)
        column.set(cloud_liquid + phase, row,
                   where(column.get(cloud_fraction, row) > 1e-3,
                         positive(column.get(condensates, phase * column.levels() + row))));
  }
};

struct Heating : LayerBody {
  template <class V, class Column>
  static TASKRUN_INLINE void run(const Nothing&, const Column& column) {
    for (int row = column.worker(); row < column.levels(); row += column.workers())
      column.set(heating, row,
                 gravity * (column.get(net_flux, row) - column.get(net_flux, row + 1)) /
                     (column.get(heat_capacity, row) * column.get(thickness, row)));
  }
};

}  // namespace radiation
}  // namespace taskrun
