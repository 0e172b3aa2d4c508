// The stages of MPDATA on the mesh, as ECMWF's dwarf has them.
#pragma once

#include "codelets/mesh/bodies.hpp"
#include "codelets/mpdata/formulas.hpp"

namespace taskrun {
namespace mpdata {

using mesh::divergence;
using mesh::faces;
using mesh::own_faces;

template <class Real>
TASKRUN_INLINE Real dt_of(const mesh::Constants<Real>& c) {
  return c.own[0];
}

template <class C, class Cell, class Leaving, class V>
TASKRUN_INLINE V advanced(const C& c, const Cell& cell, V from, V mass, const Leaving& leaving) {
  return from - divergence(c, cell, leaving) * (dt_of(c) / mass);
}

struct Upwind : mesh::OnCells {
  enum { psi, flow, mass, star, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    const auto own = cell.get(psi);
    cell.set(star, 0, advanced(c, cell, own, cell.get(mass), [&](int face) TASKRUN_INLINE_LAMBDA {
               return upwind(cell.outflow(face, flow), own, cell.across(face, psi));
             }));
  }
};

// The standard gauge works on the magnitude.
template <Gauge gauge, class V>
TASKRUN_INLINE V gauged(V value) {
  return gauge == Gauge::standard ? abs(value) : value;
}

template <Gauge gauge>
struct Centred : mesh::OnCells {
  enum { star, flow, centred, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    const auto own = gauged<gauge>(cell.get(star));
    cell.set(centred, 0, 0.5 * divergence(c, cell, [&](int face) TASKRUN_INLINE_LAMBDA {
                           return cell.outflow(face, flow) *
                                  (own + gauged<gauge>(cell.across(face, star)));
                         }));
  }
};

template <class Cell, class V = typename Cell::V>
TASKRUN_INLINE V mean_magnitude(const Cell& cell, int port) {
  V sum = abs(cell.get(port));
  TASKRUN_UNROLL
  for (int face = 0; face < faces; ++face)
    if (!mesh::is_vertical(face)) sum += abs(cell.across(face, port));
  return sum * (1.0 / 7);
}

struct Mean : mesh::OnCells {
  enum { star, mean, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    cell.set(mean, 0, mean_magnitude(cell, star));
  }
};

template <class Cell, class Leaving>
TASKRUN_INLINE void set_faces(const Cell& cell, int port, const Leaving& leaving) {
  typename Cell::V values[own_faces];
  TASKRUN_UNROLL
  for (int face = 0; face < own_faces; ++face) values[face] = leaving(face);
  TASKRUN_UNROLL
  for (int face = 0; face < own_faces; ++face) cell.set(port, face, values[face]);
}

struct Corrective : mesh::OnCells {
  enum { star, centred, flow, mass, flux, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    set_faces(cell, flux, [&](int face) TASKRUN_INLINE_LAMBDA {
      const V through = cell.get(flow, face);
      const V stretching = (cell.get(centred) + cell.across(face, centred)) /
                           (cell.get(mass) + cell.across(face, mass));
      return 0.5 * (abs(through) * (cell.across(face, star) - cell.get(star)) -
                    through * (stretching * dt_of(c)));
    });
  }
};

struct StandardCorrective : mesh::OnCells {
  enum { star, centred, mean, flow, mass, flux, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    constexpr double epsilon = 1e-15;
    set_faces(cell, flux, [&](int face) TASKRUN_INLINE_LAMBDA {
      const auto sum = [&](int port) TASKRUN_INLINE_LAMBDA {
        return cell.get(port) + cell.across(face, port);
      };
      const V through = cell.get(flow, face);
      const V own = cell.get(star);
      const V other = cell.across(face, star);
      const V contrast = (abs(other) - abs(own)) / (abs(own) + abs(other) + epsilon);
      const V stretching = sum(centred) / (sum(mass) * (sum(mean) + epsilon));
      return upwind(abs(through) * contrast - through * (stretching * dt_of(c)), own, other);
    });
  }
};

template <class Cell, class V>
TASKRUN_INLINE V limited_at(const Cell& cell, int face, int shares, V flux) {
  return limited(flux, cell.get(shares, of_entering), cell.get(shares, of_leaving),
                 cell.across(face, shares, of_entering), cell.across(face, shares, of_leaving));
}

struct Limiter : mesh::OnCells {
  enum { psi, star, flux, mass, shares, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    constexpr double epsilon = 1e-9;
    V largest = cell.get(psi);
    V smallest = largest;
    V through[faces];
    TASKRUN_UNROLL
    for (int face = 0; face < faces; ++face) {
      const V other = cell.across(face, psi);
      largest = max(largest, other);
      smallest = min(smallest, other);
      through[face] = cell.outflow(face, flux);
    }
    const V entering = -divergence(
        c, cell, [&](int face) TASKRUN_INLINE_LAMBDA { return negative_part(through[face]); });
    const V leaving = divergence(
        c, cell, [&](int face) TASKRUN_INLINE_LAMBDA { return positive_part(through[face]); });
    const V own = cell.get(star);
    const V weight = cell.get(mass);
    cell.set(shares, of_entering, share_of((largest - own) * weight, entering * dt_of(c), epsilon));
    cell.set(shares, of_leaving, share_of((own - smallest) * weight, leaving * dt_of(c), epsilon));
  }
};

struct Limit : mesh::OnCells {
  enum { shares, flux, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    set_faces(cell, flux, [&](int face) TASKRUN_INLINE_LAMBDA {
      return limited_at(cell, face, shares, cell.get(flux, face));
    });
  }
};

struct Update : mesh::OnCells {
  enum { star, flux, mass, next, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    cell.set(next, 0,
             advanced(c, cell, cell.get(star), cell.get(mass),
                      [&](int face) TASKRUN_INLINE_LAMBDA { return cell.outflow(face, flux); }));
  }
};

// The rest is for fused steps.
struct CopyFaces : mesh::OnCells {
  enum { from, to, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    set_faces(cell, to, [&](int face) TASKRUN_INLINE_LAMBDA { return cell.get(from, face); });
  }
};

struct LimitedUpdate : mesh::OnCells {
  enum { star, flux, shares, mass, next, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    cell.set(next, 0,
             advanced(c, cell, cell.get(star), cell.get(mass), [&](int face) TASKRUN_INLINE_LAMBDA {
               return limited_at(cell, face, shares, cell.outflow(face, flux));
             }));
  }
};

struct CentredAndMean : mesh::OnCells {
  enum { star, flow, centred, mean, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    const auto magnitude = mean_magnitude(cell, star);
    Centred<Gauge::standard>::at(c, cell);
    cell.set(mean, 0, magnitude);
  }
};

}  // namespace mpdata
}  // namespace taskrun
