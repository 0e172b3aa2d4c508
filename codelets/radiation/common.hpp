// What all stages of ACRANEB2 share (Masek et al. 2016, doi:10.1002/qj.2653; Geleyn et al. 2017,
// doi:10.1002/qj.3006).
#pragma once

#include "codelets/radiation/coefficients.hpp"
#include "codelets/radiation/fields.hpp"
#include "devices/patterns/profiles.hpp"

namespace taskrun {
namespace radiation {

constexpr double stefan_boltzmann = 5.6705085385054356e-8;  // W/m2/K4
constexpr double gravity = 9.80665;
constexpr double r_dry = 287.0596736665907;
constexpr double r_vapour = 461.52499330838788;
constexpr double table_temperature = 255.8;  // K, of the longwave weights
constexpr double deepest = 250;              // optical depth

struct Body : ProfileBody {
  static constexpr int fields = field_count;
};

// For stages that take differences of nearly equal numbers, or that need the range of `tiny`.
struct DoubleBody : Body {
  template <class Real>
  using Arithmetic = double;
};

// exp(-deepest), or in single precision as little as can be squared.
template <class V>
TASKRUN_INLINE V tiny() {
  return sizeof(typename V::Real) == sizeof(double) ? 2.6691902155412764e-109 : 1e-18;
}

template <class V>
TASKRUN_INLINE V transmitted(V depth) {
  return exp(-min(depth, deepest));
}

template <class V>
TASKRUN_INLINE V safe_log(V x) {
  return log(max(x, tiny<V>()));
}

template <class V>
TASKRUN_INLINE V positive(V x) {
  return max(x, 0);
}

template <class V, class Low, class High>
TASKRUN_INLINE V clip(V x, Low low, High high) {
  return min(max(x, low), high);
}

// x, or `least` with the sign of x if that is farther from zero.
template <class V>
TASKRUN_INLINE V away_from_zero(V x, double least) {
  return select(x < 0, min(x, -least), max(x, least));
}

template <class V, class Real>
TASKRUN_INLINE V quadratic(const Real* c, V x) {
  return c[0] + x * (c[1] + x * c[2]);
}

template <class V>
TASKRUN_INLINE V emission(V kelvin) {
  return stefan_boltzmann * ((kelvin * kelvin) * (kelvin * kelvin));
}

// How much of the slope table an emitter at this temperature sees.
template <class V>
TASKRUN_INLINE V slope_weight(V kelvin) {
  return kelvin * (4 / table_temperature) - 4;
}

template <class Column, class V = typename Column::Number>
TASKRUN_INLINE V cloud_cover(const Column& column, int layer) {
  return clip(column.get(cloud_fraction, layer - 1), 1e-6, 1 - 1e-6);
}

// The cosine of the zenith angle; 0 at night.
template <class Column, class V = typename Column::Number>
TASKRUN_INLINE V sun_of(const Column& column) {
  return clip(column.get(sun_height), 0, 1);
}

// The length of the sun's path through a curved atmosphere, against the vertical one.
template <class V>
TASKRUN_INLINE V air_mass(V sun) {
  constexpr double height = 0.001324;  // in radii of the Earth
  return (height + 2) / (sqrt(sun * sun + height * (height + 2)) + sun);
}

}  // namespace radiation
}  // namespace taskrun
