// The optical depth of the gases along a path through several layers. It is not additive, so each
// path is evaluated from its own sums.
#pragma once

#include "codelets/radiation/common.hpp"

namespace taskrun {
namespace radiation {

constexpr double diffuse_factor = 0.82436063535006407;  // half the root of e

// What one layer adds to a path.
template <class V>
struct Amounts {
  // The first three have a place for each gas.
  static constexpr int mass = 0, weak = absorbers, strong = 2 * absorbers;
  static constexpr int pascal = 3 * absorbers, kelvin = pascal + 1, volume = pascal + 2,
                       continuum = pascal + 3;
  static constexpr int count = continuum + 1;
  V of[count];
};

// `weak_factor` and `factor` are the path's slant for weak lines, and for all else.
template <class V, class Real, class Column>
TASKRUN_INLINE Amounts<V> amounts_of(const GasTable<Real>& table, const Column& column, int layer,
                                     V weak_factor = 1, V factor = diffuse_factor) {
  using A = Amounts<V>;
  const int row = layer > 0 ? layer - 1 : 0;
  const V dp =
      layer > 0 ? column.get(thickness, row) : max(column.get(interface_pressure, 0), 1e-3);
  const V p = layer > 0 ? column.get(pressure, row) : 0.5 * dp;
  const V t = column.get(temperature, row);
  const V q = clip(column.get(humidity, row), 0, 1);
  const V dry = 2 * dp * (1 - q);
  const V mass[absorbers] = {2 * dp * q, dry * positive(column.get(carbon_dioxide_ratio, row)),
                             dry * positive(column.get(ozone_ratio, layer))};
  A amounts;
  TASKRUN_UNROLL
  for (int x = 0; x < absorbers; ++x) {
    const Gas<Real>& gas = table.gas[x];
    const V a = gas.a[0] * (1 + gas.a[1] * t) / (1 + gas.a[2] * t);
    const V per_b = (1 + gas.b[2] * t) / (gas.b[0] * (1 + gas.b[1] * t));
    amounts.of[A::mass + x] = factor * mass[x];
    amounts.of[A::weak + x] = 2 * weak_factor * a * mass[x];
    amounts.of[A::strong + x] = factor * mass[x] * p * (a * a * per_b);
  }
  amounts.of[A::pascal] = p;
  amounts.of[A::kelvin] = t;
  amounts.of[A::volume] = column.get(gas_constant, row) * t / p;
  amounts.of[A::continuum] = table.continuum[0] * exp(-table.continuum[1] * t) * p *
                             amounts.of[A::mass + water] * (r_vapour * q) /
                             (r_dry + (r_vapour - r_dry) * q);
  return amounts;
}

// The Curtis-Godson sums of one gas.
template <class V>
struct GasSums {
  V weak;  // twice the weak-line depth
  V strong, doppler;
  V mass, mass_pascal, mass_kelvin;
};

template <class V>
struct Path {
  GasSums<V> gas[absorbers];
  V continuum;

  static TASKRUN_INLINE Path empty() {
    const V t = tiny<V>();
    return {{{t, t, t, t, t, t}, {t, t, t, t, t, t}, {t, t, t, t, t, t}}, t};
  }

  template <class Real>
  TASKRUN_INLINE void add(const GasTable<Real>& table, const Amounts<V>& layer) {
    using A = Amounts<V>;
    TASKRUN_UNROLL
    for (int x = 0; x < absorbers; ++x) {
      GasSums<V>& sums = gas[x];
      sums.weak += layer.of[A::weak + x];
      sums.strong += layer.of[A::strong + x];
      sums.doppler += layer.of[A::strong + x] * layer.of[A::volume] * table.gas[x].voigt;
      sums.mass += layer.of[A::mass + x];
      sums.mass_pascal += layer.of[A::mass + x] * layer.of[A::pascal];
      sums.mass_kelvin += layer.of[A::mass + x] * layer.of[A::kelvin];
    }
    continuum += layer.of[A::continuum];
  }
};

// The gases go through each step side by side, which gives a processor independent work.
#define EACH_GAS \
  TASKRUN_UNROLL \
  for (int x = 0; x < absorbers; ++x)

template <class V>
using ByGas = V[absorbers];

// The Malkmus band model with a Voigt correction, in a form that does not cancel. Shortwave ozone
// has no lines, and absorbs in proportion to its amount.
template <class V>
TASKRUN_INLINE void band_depths(const Path<V>& path, bool ozone_has_lines, ByGas<V>& depth) {
  constexpr double pi = 3.14159265358979324;
  ByGas<V> root_z, root_y, voigt;
  EACH_GAS {
    root_z[x] = over_sqrt(path.gas[x].weak, path.gas[x].strong);
    root_y[x] = over_sqrt(path.gas[x].weak, path.gas[x].doppler);
  }
  EACH_GAS {
    const V y = root_y[x] * root_y[x];
    voigt[x] = 1 + root_z[x] * (root_z[x] * root_z[x]) /
                       (pi / 1.5 * y * y + root_z[x] * (4 + y * (5 + 0.4356 * root_y[x])));
  }
  EACH_GAS depth[x] =
      x == ozone && !ozone_has_lines
          ? 0.5 * path.gas[x].weak * voigt[x]
          : path.gas[x].weak * voigt[x] / (sqrt(1 + voigt[x] * (root_z[x] * root_z[x])) + 1);
}

// From a narrow band to the broad one: saturation, then the fits in temperature and pressure.
template <class V, class Real>
TASKRUN_INLINE void broaden(const GasTable<Real>& table, const Path<V>& path, ByGas<V>& depth) {
  ByGas<V> logarithm, per_mass, kelvin, series;
  EACH_GAS logarithm[x] = log(1 + depth[x] * table.gas[x].per_dsat);
  EACH_GAS depth[x] = table.gas[x].dsat_per_alpha * (exp(table.gas[x].alpha * logarithm[x]) - 1);
  EACH_GAS per_mass[x] = 1 / path.gas[x].mass;
  EACH_GAS logarithm[x] = safe_log(depth[x]);
  EACH_GAS {
    kelvin[x] = path.gas[x].mass_kelvin * per_mass[x];
    series[x] = quadratic(table.gas[x].g[5], kelvin[x]);
    TASKRUN_UNROLL
    for (int n = 4; n >= 0; --n)
      series[x] = series[x] * logarithm[x] + quadratic(table.gas[x].g[n], kelvin[x]);
  }
  // After the first fit the depth is above / below; the second fit shares the division.
  EACH_GAS {
    const Gas<Real>& gas = table.gas[x];
    const V below = depth[x] + gas.dfit;
    const V above = depth[x] * positive(quadratic(gas.f, kelvin[x]) * below + depth[x] * series[x]);
    const V both = above + below;
    depth[x] = above *
               positive(both + below * quadratic(gas.h, path.gas[x].mass_pascal * per_mass[x])) /
               (below * both);
  }
}

template <class V, class Real>
TASKRUN_INLINE V shortwave_depth(const GasTable<Real>& table, const Path<V>& path) {
  ByGas<V> depth;
  band_depths(path, false, depth);
  broaden(table, path, depth);
  return depth[0] + depth[1] + depth[2];
}

// The longwave gases of one path, and how their bands overlap.
template <class V>
class Mixture {
 public:
  template <class Real>
  TASKRUN_INLINE Mixture(const GasTable<Real>& table, const Path<V>& path) {
    const Real* const k = table.continuum;
    const V continuum =
        path.continuum / (1 + k[2] * path.continuum) + k[3] * exp(k[4] * log(path.continuum));
    band_depths(path, true, depth_);
    depth_[water] += continuum;
    broaden(table, path, depth_);
    EACH_GAS through_[x] = exp(-depth_[x]);
    overlap_ = overlap_with_next(table.overlap[water], water) *
               overlap_with_next(table.overlap[carbon_dioxide], carbon_dioxide);
  }

  // No more gets through than through any one gas.
  TASKRUN_INLINE V transmission() const {
    return positive(min(min(at_random() * overlap_, through_[0]), min(through_[1], through_[2])));
  }

  TASKRUN_INLINE V depth() const {
    const V together =
        -safe_log(at_random() * at_random() * overlap_) - depth_[0] - depth_[1] - depth_[2];
    return max(max(together, depth_[0]), max(depth_[1], depth_[2]));
  }

 private:
  TASKRUN_INLINE V at_random() const { return through_[0] * through_[1] * through_[2]; }

  // The pair's transmission over the product of its gases' own.
  template <class Real>
  TASKRUN_INLINE V overlap_with_next(const Real* o, int x) const {
    const V first = 1 - through_[x];
    const V second = 1 - through_[x + 1];
    const V both = 1 - through_[x] * through_[x + 1];
    const V likeness = first * second / (1e-20 + first * first + second * second);
    return 1 - likeness * (2 * o[0] - 2 * o[0] * o[3] * both) *
                   exp((1 - o[1]) * (depth_[x] + depth_[x + 1]) + o[2] * safe_log(both));
  }

  V depth_[absorbers], through_[absorbers];
  V overlap_;
};

#undef EACH_GAS

template <class Real>
struct LongwaveTables {
  static constexpr int planck = 0, slope = 1, count = 2;
  GasTable<Real> table[count];
};

}  // namespace radiation
}  // namespace taskrun
