// From winds over terrain to what flows through the mesh's faces.
#pragma once

#include "devices/patterns/mesh.hpp"

namespace taskrun {
namespace mesh {

// The height of level z is h + z J. Its slopes are those of the ground times 1 - z / H.
enum Metric { jacobian, per_jacobian, slope_east, slope_north };
// A mass flux: density J u, density J v cos(latitude), and density w on the cell's top.
enum Component { along_east, along_north, upward };

// Twice the mean of two values gives the same as their difference, since a cell's normals add up
// to 0; and the difference is exact for a constant.
template <class Value, class Real, class Difference>
TASKRUN_INLINE void gradient(const Shape<Real>& shape, const Difference& difference_across,
                             Value& eastward, Value& northward) {
  eastward = northward = 0;
  TASKRUN_UNROLL
  for (int face = 0; face < faces; ++face) {
    if (is_vertical(face)) continue;
    const Value difference = difference_across(face);
    eastward += difference * shape.eastward[face];
    northward += difference * shape.northward[face];
  }
}

// Over the radius.
template <class Cell, class V = typename Cell::V>
TASKRUN_INLINE V flow_sideways(const Cell& cell, int face, int flux) {
  const auto& shape = cell.shape();
  return (cell.get(flux, along_east) + cell.across(face, flux, along_east)) * shape.eastward[face] +
         (cell.get(flux, along_north) + cell.across(face, flux, along_north)) *
             (face == poleward ? shape.open_northward : shape.northward[face]);
}

// Upward through the top or the bottom, across the sloping levels.
template <class C, class Cell, class V = typename Cell::V>
TASKRUN_INLINE V flow_upward(const C& c, const Cell& cell, int face, int flux, int terrain) {
  const auto share = cell.of_node(terrain, per_jacobian) / 2;
  const auto of_east = share * cell.of_node(terrain, slope_east) * cell.shape().cosine;
  const auto of_north = share * cell.of_node(terrain, slope_north);
  const V tilt = 1 - cell.height_in_levels() * c.dz_over_height;
  const V other_tilt = face == up ? tilt - c.dz_over_height : tilt + c.dz_over_height;
  const V along_slope =
      tilt * (cell.get(flux, along_east) * of_east + cell.get(flux, along_north) * of_north) +
      other_tilt * (cell.across(face, flux, along_east) * of_east +
                    cell.across(face, flux, along_north) * of_north);
  const V vertical = face == up ? cell.get(flux, upward) : cell.across(down, flux, upward);
  return where(face == up ? cell.has_above() : cell.has_below(),
               vertical * cell.shape().cosine - along_slope);
}

template <class Cell, class V>
TASKRUN_INLINE void set_mass_flux(const Cell& cell, int flux, int density, int terrain, V u, V v,
                                  V w) {
  const V own = cell.get(density);
  const V mass = own * cell.of_node(terrain, jacobian);
  const V on_top = (own + cell.across(up, density)) * 0.5;
  cell.set(flux, along_east, mass * u);
  cell.set(flux, along_north, mass * v * cell.shape().cosine);
  cell.set(flux, upward, where(cell.has_above(), on_top * w));
}

struct Terrain : OnColumns {
  enum { hill, terrain, ports };

  template <class Real, class Cell>
  static TASKRUN_INLINE void along(const Constants<Real>& c, const Cell& cell) {
    const Shape<Real>& shape = cell.shape();
    const Real own = cell.of_node(hill);
    Real eastward, northward;
    gradient(
        shape, [&](int face) { return cell.of_node(hill, 0, face) - own; }, eastward, northward);
    const Real squeeze = 1 - own * c.per_height;
    cell.of_node(terrain, jacobian) = squeeze;
    cell.of_node(terrain, per_jacobian) = 1 / squeeze;
    cell.of_node(terrain, slope_east) = eastward * shape.per_area * c.per_radius * shape.per_cosine;
    cell.of_node(terrain, slope_north) = northward * shape.per_area * c.per_radius;
  }
};

struct Mass : OnCells {
  enum { density, terrain, mass, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    cell.set(mass, 0, cell.get(density) * (cell.of_node(terrain, jacobian) * cell.shape().cosine));
  }
};

// With it, a cell's mass is that of the layer between two pressures, whatever the order of levels.
struct LayerDensity : OnCells {
  enum { pressure, density, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    constexpr double gravity = 9.80665;
    cell.set(
        density, 0,
        (cell.shifted(pressure, 1) - cell.get(pressure)) * cell.thinness() * (c.per_dz / gravity));
  }
};

struct MassFlux : OnCells {
  enum { u, v, w, density, terrain, flux, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    set_mass_flux(cell, flux, density, terrain, cell.get(u), cell.get(v), cell.get(w));
  }
};

struct Wind : OnCells {
  enum { flux, density, terrain, u, v, w, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    const V own = cell.get(density);
    const V per_mass = cell.of_node(terrain, per_jacobian) / own;
    const V eastward = cell.get(flux, along_east) * per_mass;
    const V northward = cell.get(flux, along_north) * per_mass * cell.shape().per_cosine;
    cell.set(w, 0, 2 * cell.get(flux, upward) / (own + cell.across(up, density)));
    cell.set(u, 0, eastward);
    cell.set(v, 0, northward);
  }
};

struct Flow : OnCells {
  enum { flux, terrain, flow, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    V leaving[own_faces];
    TASKRUN_UNROLL
    for (int face = 0; face < up; ++face)
      leaving[face] = flow_sideways(cell, face, flux) * c.radius;
    leaving[up] = flow_upward(c, cell, up, flux, terrain);
    TASKRUN_UNROLL
    for (int face = 0; face < own_faces; ++face) cell.set(flow, face, leaving[face]);
  }
};

// Per unit of area and height, of what leaving(face) gives.
template <class C, class Cell, class Leaving, class V = typename Cell::V>
TASKRUN_INLINE V divergence(const C& c, const Cell& cell, const Leaving& leaving) {
  const V sideways = (leaving(east) + leaving(west)) + (leaving(poleward) + leaving(far_poleward)) +
                     (leaving(equatorward) + leaving(far_equatorward));
  return sideways * (cell.per_area() * c.per_square_radius) +
         (leaving(up) + leaving(down)) * (cell.thinness() * c.per_dz);
}

// The ESCAPE report's compute_fluxzdiv.
struct FluxDivergence : OnCells {
  enum { flux, result, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    cell.set(result, 0, divergence(c, cell, [&](int face) TASKRUN_INLINE_LAMBDA {
               return cell.outflow(face, flux);
             }));
  }
};

}  // namespace mesh
}  // namespace taskrun
