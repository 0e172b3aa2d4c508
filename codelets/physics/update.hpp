// Advances a model's state by one step of CLOUDSC and radiation, and keeps account of its water.
#pragma once

#include "codelets/cloudsc/fields.hpp"
#include "devices/patterns/columns.hpp"

namespace taskrun {
namespace physics {

// Beside CLOUDSC's.
enum Field { precipitation = cloudsc::field_count, water_forcing, field_count };

struct Update {
  static constexpr int fields = field_count;
  static constexpr int slices = cloudsc::species;

  template <class Real>
  struct Constants {
    Real dt, per_gravity;
  };

  template <class V>
  struct Carry {
    V forced;  // kg/m2
  };

  template <class Real, class V, class Cell>
  static TASKRUN_INLINE void begin(const Constants<Real>&, Carry<V>& carry, const Cell&) {
    carry.forced = 0;
  }

  template <class Real, class V, class Cell>
  static TASKRUN_INLINE void level(const Constants<Real>& c, Carry<V>& carry, const Cell& cell) {
    using namespace cloudsc;
    // Reading everything first lets a GPU wait for memory once.
    V water[species], forcing[species], change[species];
    TASKRUN_UNROLL
    for (int x = 0; x < species; ++x) {
      water[x] = x == vapour ? cell.layer(PQ) : cell.layer(PCLV, x);
      forcing[x] =
          c.dt * (x == vapour ? cell.layer(TENDENCY_TMP_Q) : cell.layer(TENDENCY_TMP_CLD, x));
      change[x] =
          c.dt * (x == vapour ? cell.layer(TENDENCY_LOC_Q) : cell.layer(TENDENCY_LOC_CLD, x));
    }
    const V kelvin =
        cell.layer(PT) + c.dt * (cell.layer(TENDENCY_TMP_T) + cell.layer(TENDENCY_LOC_T) +
                                 cell.layer(PHRSW) + cell.layer(PHRLW));
    const V cloud =
        cell.layer(PA) + c.dt * (cell.layer(TENDENCY_TMP_A) + cell.layer(TENDENCY_LOC_A));
    const V mass = (cell.lower(PAPH) - cell.upper(PAPH)) * c.per_gravity;
    V forced = cell.layer(WATER_GAIN);

    // A forcing cannot take more than there is.
    TASKRUN_UNROLL
    for (int x = 0; x < species; ++x) {
      const V next = water[x] + forcing[x] + change[x];
      forced += forcing[x] - min(next, 0);
      if (x == vapour)
        cell.set_layer(PQ, max(next, 0));
      else
        cell.set_layer(PCLV, x, max(next, 0));
    }
    carry.forced += forced * mass;
    cell.set_layer(PT, kelvin);
    cell.set_layer(PA, min(max(cloud, 0), 1));
  }

  template <class Real, class V, class Cell>
  static TASKRUN_INLINE void end(const Constants<Real>& c, Carry<V>& carry, const Cell& cell) {
    const V fallen = c.dt * (cell.surface(cloudsc::PFPLSL) + cell.surface(cloudsc::PFPLSN));
    cell.set_column(precipitation, cell.column(precipitation) + fallen);
    cell.set_column(water_forcing, cell.column(water_forcing) + carry.forced);
  }
};

}  // namespace physics
}  // namespace taskrun
