// Operators on spherical harmonics, as bodies of the rows pattern. A row is an order m.
//
// With H(n) = (1 - mu^2) dP(n)/dmu = (n + 1) epsilon(n) P(n - 1) - n epsilon(n + 1) P(n + 1), a sum
// over H is a sum over P with one more degree.
#pragma once

#include "codelets/spectral/complex.hpp"
#include "graphs/coefficients.hpp"

namespace taskrun {
namespace spectral {

template <class Real>
struct Spectra {
  Real* data;
  int truncation;
  int highest;  // degree that counts when they are read

  TASKRUN_INLINE Real* at(std::int64_t field, int m, int n) const {
    return data + field * coefficients_of(truncation) + start_of_order(m, truncation) +
           std::int64_t{2} * (n - m);
  }
  // Zero outside of the triangle.
  TASKRUN_INLINE Complex<Real> get(std::int64_t field, int m, int n, Real factor) const {
    if (n < m || n > highest) return {0, 0};
    const Real* const value = at(field, m, n);
    return {value[0] * factor, m == 0 ? 0 : value[1] * factor};
  }
  TASKRUN_INLINE void set(std::int64_t field, int m, int n, Complex<Real> value) const {
    Real* const to = at(field, m, n);
    to[0] = value.re;
    to[1] = value.im;
  }
};

// The rows of a triangle, and tables for it.
template <class Real>
struct Triangle {
  int rows;
  const Real* by_degree;  // from degree -1
  const Real* epsilons;   // laid out as complex numbers of two more degrees would be

  TASKRUN_INLINE int length(int m) const { return rows - m; }
  TASKRUN_INLINE Real factor(int n) const { return by_degree[n + 1]; }
  TASKRUN_INLINE Real epsilon(int m, int n) const {
    return epsilons[start_of_order(m, rows + 1) / 2 + n - m];
  }

  // The coefficient of P(n) in the sum of factor x H.
  TASKRUN_INLINE Complex<Real> northward(const Spectra<Real>& x, std::int64_t field, int m,
                                         int n) const {
    return x.get(field, m, n + 1, static_cast<Real>(n + 2) * epsilon(m, n + 1) * factor(n + 1)) -
           x.get(field, m, n - 1, static_cast<Real>(n - 1) * epsilon(m, n) * factor(n - 1));
  }
  // The projection on H(n), from those on P.
  TASKRUN_INLINE Complex<Real> projected(const Spectra<Real>& x, std::int64_t field, int m,
                                         int n) const {
    return x.get(field, m, n - 1, static_cast<Real>(n + 1) * epsilon(m, n) * factor(n)) -
           x.get(field, m, n + 1, static_cast<Real>(n) * epsilon(m, n + 1) * factor(n));
  }
  // i m factor x
  TASKRUN_INLINE Complex<Real> eastward(const Spectra<Real>& x, std::int64_t field, int m,
                                        int n) const {
    const Complex<Real> value = x.get(field, m, n, static_cast<Real>(m) * factor(n));
    return {-value.im, value.re};
  }
};

template <class Real>
struct Scale : Triangle<Real> {
  Spectra<Real> ports[2];

  TASKRUN_INLINE void operator()(std::int64_t field, int m, int index) const {
    ports[1].set(field, m, m + index, ports[0].get(field, m, m + index, this->factor(m + index)));
  }
};

template <class Real>
struct Northward : Triangle<Real> {
  Spectra<Real> ports[2];

  TASKRUN_INLINE void operator()(std::int64_t field, int m, int index) const {
    ports[1].set(field, m, m + index, this->northward(ports[0], field, m, m + index));
  }
};

// The factors turn vorticity and divergence into the stream function and the potential, over the
// radius.
template <class Real>
struct Wind : Triangle<Real> {
  Spectra<Real> ports[4];

  TASKRUN_INLINE void operator()(std::int64_t field, int m, int index) const {
    const Spectra<Real>&vorticity = ports[0], &divergence = ports[1], &u = ports[2], &v = ports[3];
    const int n = m + index;
    u.set(field, m, n,
          this->eastward(divergence, field, m, n) - this->northward(vorticity, field, m, n));
    v.set(field, m, n,
          this->eastward(vorticity, field, m, n) + this->northward(divergence, field, m, n));
  }
};

template <class Real>
struct Vorticity : Triangle<Real> {
  Spectra<Real> ports[4];

  TASKRUN_INLINE void operator()(std::int64_t field, int m, int index) const {
    const Spectra<Real>&u = ports[0], &v = ports[1], &vorticity = ports[2], &divergence = ports[3];
    const int n = m + index;
    vorticity.set(field, m, n, this->eastward(v, field, m, n) + this->projected(u, field, m, n));
    divergence.set(field, m, n, this->eastward(u, field, m, n) - this->projected(v, field, m, n));
  }
};

// A body on a triangle, but for its addresses.
struct TriangleShape {
  int rows;
  int truncations[4], highest[4];  // by port

  template <class Body, class Real>
  TASKRUN_INLINE Body body(const Real* by_degree, const Real* epsilons, Real* const* ports) const {
    Body made{};
    made.rows = rows;
    made.by_degree = by_degree;
    made.epsilons = epsilons;
    int port = 0;
    for (Spectra<Real>& own : made.ports) {
      own = {ports[port], truncations[port], highest[port]};
      ++port;
    }
    return made;
  }
};

// On Fourier coefficients, so it needs no Legendre stage of its own. Here a row is one of the grid.
template <class Real>
struct Eastward {
  int rows;
  const FourierRow* layout;
  const Real* factors;  // by row
  std::int64_t field_waves;
  const Real* from;
  Real* to;

  TASKRUN_INLINE int length(int row) const { return 2 * (layout[row].stored + 1); }

  TASKRUN_INLINE void operator()(std::int64_t field, int row, int index) const {
    const int m = index / 2;
    const std::int64_t at =
        field * field_waves + (layout[row].start + m * layout[row].stride + index % 2 * 2);
    const Real factor = static_cast<Real>(m) * factors[row];
    to[at] = -factor * from[at + 1];
    to[at + 1] = factor * from[at];
  }
};

}  // namespace spectral
}  // namespace taskrun
