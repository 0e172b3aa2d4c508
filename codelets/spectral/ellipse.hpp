// Operators on bi-Fourier coefficients, as bodies of the rows pattern. A row is a wavenumber in x.
#pragma once

#include <cstdint>

#include "devices/patterns/inline.hpp"

namespace taskrun {
namespace spectral {

// Of cos cos, -cos sin, -sin cos and sin sin, in x and y.
template <class Real>
struct Wave {
  Real a, b, c, d;

  TASKRUN_INLINE Wave times(Real factor) const {
    return {a * factor, b * factor, c * factor, d * factor};
  }
  TASKRUN_INLINE Wave plus(const Wave& other) const {
    return {a + other.a, b + other.b, c + other.c, d + other.d};
  }
  TASKRUN_INLINE Wave along_x(Real k) const { return Wave{-c, -d, a, b}.times(k); }
  TASKRUN_INLINE Wave along_y(Real k) const { return Wave{-b, a, -d, c}.times(k); }
};

template <class Real>
struct Ellipse {
  int rows;
  const int* starts;
  Real x_step, y_step;  // the wavenumbers of m = 1 and of n = 1, in radians a metre
  Real* ports[5];

  TASKRUN_INLINE int length(int m) const { return (starts[m + 1] - starts[m]) / 4; }
  TASKRUN_INLINE Wave<Real>& at(int port, std::int64_t field, int m, int n) const {
    return reinterpret_cast<Wave<Real>*>(ports[port] + field * starts[rows] + starts[m])[n];
  }
  TASKRUN_INLINE Real kx(int m) const { return x_step * static_cast<Real>(m); }
  TASKRUN_INLINE Real ky(int n) const { return y_step * static_cast<Real>(n); }
  TASKRUN_INLINE Real laplacian(int m, int n) const { return -kx(m) * kx(m) - ky(n) * ky(n); }
};

// A body on an ellipse, but for its addresses.
struct EllipseShape {
  int rows;
  double x_step, y_step;

  template <class Body, class Real>
  TASKRUN_INLINE Body body(const int* starts, Real* const* ports, int count) const {
    Body made{};
    made.rows = rows;
    made.starts = starts;
    made.x_step = static_cast<Real>(x_step);
    made.y_step = static_cast<Real>(y_step);
    for (int port = 0; port < count; ++port) made.ports[port] = ports[port];
    return made;
  }
};

template <class Real>
struct AreaGradient : Ellipse<Real> {
  TASKRUN_INLINE void operator()(std::int64_t field, int m, int n) const {
    const Wave<Real> wave = this->at(0, field, m, n);
    this->at(1, field, m, n) = wave.along_x(this->kx(m));
    this->at(2, field, m, n) = wave.along_y(this->ky(n));
  }
};

template <class Real>
struct AreaLaplacian : Ellipse<Real> {
  TASKRUN_INLINE void operator()(std::int64_t field, int m, int n) const {
    this->at(1, field, m, n) = this->at(0, field, m, n).times(this->laplacian(m, n));
  }
};

// The ports are u, v, vorticity, divergence and the two mean winds.
template <class Real>
struct AreaVorticity : Ellipse<Real> {
  TASKRUN_INLINE void operator()(std::int64_t field, int m, int n) const {
    const Wave<Real> u = this->at(0, field, m, n);
    const Wave<Real> v = this->at(1, field, m, n);
    this->at(2, field, m, n) = v.along_x(this->kx(m)).plus(u.along_y(-this->ky(n)));
    this->at(3, field, m, n) = u.along_x(this->kx(m)).plus(v.along_y(this->ky(n)));
    if (m + n > 0) return;
    this->ports[4][2 * field] = u.a;
    this->ports[4][2 * field + 1] = v.a;
  }
};

// The same ports.
template <class Real>
struct AreaWind : Ellipse<Real> {
  TASKRUN_INLINE void operator()(std::int64_t field, int m, int n) const {
    Wave<Real> u{this->ports[4][2 * field], 0, 0, 0};
    Wave<Real> v{this->ports[4][2 * field + 1], 0, 0, 0};
    if (m + n > 0) {
      const Wave<Real> stream = this->at(2, field, m, n).times(1 / this->laplacian(m, n));
      const Wave<Real> potential = this->at(3, field, m, n).times(1 / this->laplacian(m, n));
      u = potential.along_x(this->kx(m)).plus(stream.along_y(-this->ky(n)));
      v = stream.along_x(this->kx(m)).plus(potential.along_y(this->ky(n)));
    }
    this->at(0, field, m, n) = u;
    this->at(1, field, m, n) = v;
  }
};

}  // namespace spectral
}  // namespace taskrun
