// The clear-sky longwave exchange between all pairs of layers: nearly all of the scheme's work.
//
// With tau(i, j) the transmission between two interfaces, layers i < j exchange (b_j - b_i) X_ij,
// where X is the mixed second difference of tau and b is the emission that a table weighs. Summed
// by parts, the flux through interface k is
//
//   sum over all m of tau(k, m) (b_m - b_m+1)
//     - sum over j > k of b_j (tau(0, j) - tau(0, j-1)) - sum over i <= k of b_i (tau(i, L) -
//     tau(i-1, L))
//
// with b = 0 outside the layers. So each tau is used at once, and nothing has the size of all
// pairs.
#pragma once

#include "codelets/radiation/gases.hpp"

namespace taskrun {
namespace radiation {

struct Exchange : Body {
  template <class Real>
  using Constants = LongwaveTables<Real>;
  // The first slots hold a layer's amounts.
  enum {
    emitted = Amounts<float>::count,
    step_of_emission,
    from_above,
    from_below,
    to_top,
    to_surface,
    total,
    slot_count
  };
  static constexpr int scratch = work;
  static constexpr int slots = slot_count;
  static constexpr int workers = 4;
  static constexpr int most_workers = 24;

  template <class V, class Real, class Column>
  static TASKRUN_INLINE void run(const Constants<Real>& c, const Column& column) {
    for (int table = 0; table < Constants<Real>::count; ++table) {
      const bool is_slope = table == Constants<Real>::slope;
      const int matrix = is_slope ? planck_slope_matrix : planck_matrix;
      prepare<V>(c.table[table], column, is_slope);
      column.meet();
      add_pairs<V>(c.table[table], column, matrix);
      if (column.worker() == 0) {
        finish<V>(column, is_slope);
        if (column.has(matrix)) take_second_differences<V>(column, matrix);
      }
      column.meet();
    }
  }

 private:
  template <class V, class Column>
  static TASKRUN_INLINE V emission_of(const Column& column, int layer, bool is_slope) {
    if (layer < 1 || layer > column.levels()) return 0;
    const V kelvin = column.get(temperature, layer - 1);
    return emission(kelvin) * (is_slope ? slope_weight(kelvin) : 1 - slope_weight(kelvin));
  }

  template <class V, class Real, class Column>
  static TASKRUN_INLINE void prepare(const GasTable<Real>& table, const Column& column,
                                     bool is_slope) {
    for (int layer = column.worker(); layer <= column.levels(); layer += column.workers()) {
      const Amounts<V> amounts = amounts_of<V>(table, column, layer > 0 ? layer : 1);
      TASKRUN_UNROLL
      for (int slot = 0; slot < Amounts<V>::count; ++slot)
        column.keep(slot, layer, amounts.of[slot]);
      const V own = emission_of<V>(column, layer, is_slope);
      const V step = own - emission_of<V>(column, layer + 1, is_slope);
      column.keep(emitted, layer, own);
      column.keep(step_of_emission, layer, step);
      column.keep(from_above, layer, step);
      column.keep(from_below, layer, 0);
      column.keep(to_top, layer, 1);
      column.keep(to_surface, layer, 1);
    }
  }

  // Workers take neighbouring upper ends, and go down in step. Each lower end thus has one writer
  // at a time, and gets its terms in the same order however many workers there are.
  template <class V, class Real, class Column>
  static TASKRUN_INLINE void add_pairs(const GasTable<Real>& table, const Column& column,
                                       int matrix) {
    const int levels = column.levels();
    const int worker = column.worker();
    for (int lowest = levels - 1; lowest >= 0; lowest -= column.workers()) {
      const int upper = lowest - worker;
      const int highest = lowest < column.workers() ? 0 : lowest - column.workers() + 1;
      Path<V> path = Path<V>::empty();
      V sum = 0;
      for (int lower = upper + 1; lower <= upper + levels - highest; ++lower) {
        if (upper >= 0 && lower <= levels) {
          Amounts<V> amounts;
          TASKRUN_UNROLL
          for (int slot = 0; slot < Amounts<V>::count; ++slot)
            amounts.of[slot] = column.recall(slot, lower);
          path.add(table, amounts);
          const V through = Mixture<V>(table, path).transmission();
          sum += through * column.recall(step_of_emission, lower);
          column.keep(
              from_above, lower,
              column.recall(from_above, lower) + through * column.recall(step_of_emission, upper));
          if (upper == 0) column.keep(to_top, lower, through);
          if (lower == levels) {
            column.keep(to_surface, upper, through);
            column.keep(from_below, upper, sum);
          }
          column.set(matrix, upper * levels + lower - 1, through);
        }
        column.meet();
      }
    }
  }

  template <class V, class Column>
  static TASKRUN_INLINE void finish(const Column& column, bool is_last) {
    const int levels = column.levels();
    V below = 0;
    for (int k = levels; k > 0; --k) {
      column.keep(from_below, k, column.recall(from_below, k) - below);
      below +=
          column.recall(emitted, k) * (column.recall(to_top, k) - column.recall(to_top, k - 1));
    }
    V above = 0;
    for (int k = 1; k < levels; ++k) {
      above += column.recall(emitted, k) *
               (column.recall(to_surface, k) - column.recall(to_surface, k - 1));
      const V flux = column.recall(from_above, k) + column.recall(from_below, k) - above;
      if (is_last)
        column.set(clear_exchange, k, column.recall(total, k) + flux);
      else
        column.keep(total, k, flux);
    }
    column.set(clear_exchange, 0, 0);
    column.set(clear_exchange, levels, 0);
  }

  // In place, from tau(i, j) at [i][j - 1] to X_ij at [i - 1][j - 1].
  template <class V, class Column>
  static TASKRUN_INLINE void take_second_differences(const Column& column, int matrix) {
    const int levels = column.levels();
    for (int i = 1; i <= levels; ++i) {
      for (int j = levels; j > 0; --j) {
        const int at = (i - 1) * levels + j - 1;
        V x = 0;
        if (j > i)
          x = (column.get(matrix, at + levels) - column.get(matrix, at)) -
              ((j > i + 1 ? column.get(matrix, at + levels - 1) : 1) - column.get(matrix, at - 1));
        column.set(matrix, at, x);
      }
    }
  }
};

}  // namespace radiation
}  // namespace taskrun
