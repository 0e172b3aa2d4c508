// Two-stream layers with a clear and a cloudy region, and the adding method that joins them.
#pragma once

#include "codelets/radiation/common.hpp"

namespace taskrun {
namespace radiation {

// A value for each region; as a factor, a diagonal matrix.
template <class V>
struct Pair {
  V clear, cloudy;

  TASKRUN_INLINE V sum() const { return clear + cloudy; }
  friend TASKRUN_INLINE Pair operator+(Pair a, Pair b) {
    return {a.clear + b.clear, a.cloudy + b.cloudy};
  }
  friend TASKRUN_INLINE Pair operator*(Pair a, Pair b) {
    return {a.clear * b.clear, a.cloudy * b.cloudy};
  }
  friend TASKRUN_INLINE Pair operator*(V a, Pair b) { return {a * b.clear, a * b.cloudy}; }
};

// By its columns: what becomes of a unit of flux in each region.
template <class V>
struct Matrix {
  Pair<V> from_clear, from_cloudy;

  // Of the identity minus this.
  TASKRUN_INLINE Matrix resolvent() const {
    const V a = 1 - from_clear.clear;
    const V d = 1 - from_cloudy.cloudy;
    const V scale = 1 / (a * d - from_clear.cloudy * from_cloudy.clear);
    return {scale * Pair<V>{d, from_clear.cloudy}, scale * Pair<V>{from_cloudy.clear, a}};
  }
  friend TASKRUN_INLINE Pair<V> operator*(Matrix m, Pair<V> x) {
    return x.clear * m.from_clear + x.cloudy * m.from_cloudy;
  }
  friend TASKRUN_INLINE Matrix operator*(Matrix a, Matrix b) {
    return {a * b.from_clear, a * b.from_cloudy};
  }
  friend TASKRUN_INLINE Matrix operator*(Pair<V> a, Matrix b) {
    return {a * b.from_clear, a * b.from_cloudy};
  }
  friend TASKRUN_INLINE Matrix operator+(Matrix a, Matrix b) {
    return {a.from_clear + b.from_clear, a.from_cloudy + b.from_cloudy};
  }
};

// Maximum-random overlap, for flux that passes between layers with these cloud fractions.
template <class V>
TASKRUN_INLINE Matrix<V> passage(V from, V to) {
  const V stays_clear = (1 - max(from, to)) / (1 - from);
  const V stays_cloudy = min(from, to) / from;
  return {{stays_clear, 1 - stays_clear}, {1 - stays_cloudy, stays_cloudy}};
}

// How one layer meets its neighbours.
template <class V>
struct Borders {
  Pair<V> share;  // of the area
  Matrix<V> from_above, from_below;

  template <class Column>
  TASKRUN_INLINE Borders(const Column& column, int layer) {
    const V own = cloud_cover(column, layer);
    share = {1 - own, own};
    from_above = passage(layer > 1 ? cloud_cover(column, layer - 1) : tiny<V>(), own);
    from_below = passage(layer < column.levels() ? cloud_cover(column, layer + 1) : own, own);
  }
};

// What one region of a layer does to diffuse light.
template <class V>
struct TwoStream {
  V decay, transmission, reflection;

  // `loss` is all that leaves a stream, and `backscatter` the part of it that joins the other.
  TASKRUN_INLINE TwoStream(V loss, V backscatter) {
    decay = sqrt((loss - backscatter) * (loss + backscatter));
    const V e = transmitted(decay);
    const V deep = backscatter / (loss + decay + tiny<V>());
    const V scale = 1 / (1 - deep * deep * e * e + tiny<V>());
    transmission = (e * (1 - deep * deep) + tiny<V>()) * scale;
    reflection = deep * (1 - e * e) * scale;
  }
};

// Solves several problems that differ only in their sources. Going down, it keeps the downward
// flux at each interface as `offset + albedo_above * upward`. Going up, it resolves that.
template <class V, class Column, int problems>
class Adding {
 public:
  static constexpr int slots = 6 + 3 * problems;
  using Sources = Pair<V>[problems];

  TASKRUN_INLINE Adding(const Column& column, int first_slot, const Sources& incoming)
      : column_(column), first_(first_slot) {
    TASKRUN_UNROLL
    for (int x = 0; x < problems; ++x) flux_[x] = incoming[x];
    keep_interface(0);
  }

  // The original program's shortwave drops one term that couples the regions.
  TASKRUN_INLINE void descend(int layer, const Borders<V>& borders, const TwoStream<V>& in_clear,
                              const TwoStream<V>& in_cloud, const Sources& down, const Sources& up,
                              bool drops_coupling = false) {
    const Pair<V> t{in_clear.transmission, in_cloud.transmission};
    const Pair<V> r{in_clear.reflection, in_cloud.reflection};
    const Matrix<V> mirror = borders.from_above * albedo_above_;
    const Matrix<V> bounces = (r * mirror).resolvent();
    Matrix<V> counted = bounces;
    if (drops_coupling) {
      counted.from_clear.clear = 1 / (1 - r.clear * mirror.from_clear.clear);
      counted.from_cloudy.clear = 0;
    }
    const Matrix<V> returned = t * (mirror * counted);
    const Matrix<V> rising = t * borders.from_below;
    const Matrix<V> escaping = bounces * rising;
    albedo_above_ = r * borders.from_below + returned * rising;
    keep(through, layer, escaping.from_clear);
    keep(through + 2, layer, escaping.from_cloudy);
    TASKRUN_UNROLL
    for (int x = 0; x < problems; ++x) {
      const Pair<V> arriving = borders.from_above * flux_[x];
      const Pair<V> leaving = r * arriving + up[x];
      flux_[x] = t * arriving + returned * leaving + down[x];
      keep(own_upward + 2 * x, layer, bounces * leaving);
    }
    keep_interface(layer);
  }

  TASKRUN_INLINE void turn_at_surface(V albedo, const Sources& emitted) {
    const Matrix<V> bounces = (Pair<V>{albedo, albedo} * albedo_above_).resolvent();
    TASKRUN_UNROLL
    for (int x = 0; x < problems; ++x) flux_[x] = bounces * (albedo * flux_[x] + emitted[x]);
  }

  // Both are of the interface that the way up has reached.
  TASKRUN_INLINE V downward(int x, int interface) const {
    return column_.recall(first_ + offset + x, interface) +
           (recall(reflected, interface) * flux_[x]).sum();
  }
  TASKRUN_INLINE V net(int x, int interface) const {
    return downward(x, interface) - flux_[x].sum();
  }

  TASKRUN_INLINE void ascend(int layer) {
    const Matrix<V> escaping{recall(through, layer), recall(through + 2, layer)};
    TASKRUN_UNROLL
    for (int x = 0; x < problems; ++x)
      flux_[x] = escaping * flux_[x] + recall(own_upward + 2 * x, layer);
  }

 private:
  enum { through = 0, reflected = 4, own_upward = 6, offset = own_upward + 2 * problems };

  TASKRUN_INLINE void keep(int slot, int row, Pair<V> value) const {
    column_.keep(first_ + slot, row, value.clear);
    column_.keep(first_ + slot + 1, row, value.cloudy);
  }
  TASKRUN_INLINE Pair<V> recall(int slot, int row) const {
    return {column_.recall(first_ + slot, row), column_.recall(first_ + slot + 1, row)};
  }
  TASKRUN_INLINE void keep_interface(int interface) const {
    keep(reflected, interface, {albedo_above_.from_clear.sum(), albedo_above_.from_cloudy.sum()});
    TASKRUN_UNROLL
    for (int x = 0; x < problems; ++x) column_.keep(first_ + offset + x, interface, flux_[x].sum());
  }

  const Column& column_;
  int first_;
  Matrix<V> albedo_above_{{0, 0}, {0, 0}};
  Pair<V> flux_[problems];  // the offsets on the way down, and the upward fluxes on the way up
};

}  // namespace radiation
}  // namespace taskrun
