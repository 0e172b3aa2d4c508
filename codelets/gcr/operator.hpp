// Minus the divergence of density times a gradient, over terrain; and its line preconditioner.
#pragma once

#include "codelets/mesh/bodies.hpp"

namespace taskrun {
namespace gcr {

constexpr double scale_height = 8000;  // of the standard density, in metres

struct Density : mesh::OnCells {
  enum { terrain, density, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    const auto squeeze = cell.of_node(terrain, mesh::jacobian);
    const auto height =
        (1 - squeeze) / c.per_height + cell.height_in_levels() * (squeeze / c.per_dz);
    cell.set(density, 0, exp(height * (-1 / scale_height)));
  }
};

// As a mass flux.
struct Gradient : mesh::OnCells {
  enum { potential, density, terrain, flux, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    const auto& shape = cell.shape();
    const V own = cell.get(potential);
    const auto difference = [&](int face) TASKRUN_INLINE_LAMBDA {
      return cell.across(face, potential) - own;
    };
    V eastward, northward;
    mesh::gradient(shape, difference, eastward, northward);
    const auto per_dz = c.per_dz * cell.of_node(terrain, mesh::per_jacobian);
    const V on_top = difference(mesh::up) * per_dz;
    const V tilted = (on_top - difference(mesh::down) * per_dz) * (0.5 * cell.thinness()) *
                     (1 - cell.height_in_levels() * c.dz_over_height);
    const auto scale = shape.per_area * c.per_radius;
    mesh::set_mass_flux(
        cell, flux, density, terrain,
        eastward * (scale * shape.per_cosine) - tilted * cell.of_node(terrain, mesh::slope_east),
        northward * scale - tilted * cell.of_node(terrain, mesh::slope_north), on_top);
  }
};

struct Convergence : mesh::OnCells {
  enum { flux, terrain, result, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    V sideways = 0;
    TASKRUN_UNROLL
    for (int face = 0; face < mesh::faces; ++face)
      if (!mesh::is_vertical(face)) sideways += mesh::flow_sideways(cell, face, flux);
    const V entering = mesh::flow_upward(c, cell, mesh::down, flux, terrain) -
                       mesh::flow_upward(c, cell, mesh::up, flux, terrain);
    cell.set(result, 0,
             entering * (cell.thinness() * c.per_dz) -
                 sideways * (cell.shape().per_area * c.per_radius));
  }
};

// Times its level's thickness, a column's system is symmetric: a cell has its own part, and a
// coupling to the one above. Factorised, those become a pivot's reciprocal and a multiplier.
enum Coefficient { own_part, coupling, per_pivot = own_part, multiplier = coupling };

struct Coefficients : mesh::OnCells {
  enum { density, terrain, lines, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell) {
    const auto& shape = cell.shape();
    V horizontal = 0;
    TASKRUN_UNROLL
    for (int face = 0; face < mesh::faces; ++face) {
      if (mesh::is_vertical(face)) continue;
      const auto& other = cell.shape(face);
      const auto eastward = shape.eastward[face];
      const auto northward = face == mesh::poleward ? shape.open_northward : shape.northward[face];
      horizontal +=
          cell.across(face, density) *
          (cell.of_node(terrain, mesh::jacobian, face) * other.per_area *
           (eastward * eastward * other.per_cosine + northward * northward * other.cosine));
    }
    const auto eastward = cell.of_node(terrain, mesh::slope_east);
    const auto northward = cell.of_node(terrain, mesh::slope_north);
    const auto stiffness = [&](V own, V tilt) TASKRUN_INLINE_LAMBDA {
      return own * (1 + tilt * tilt * (eastward * eastward + northward * northward));
    };
    const V tilt = 1 - cell.height_in_levels() * c.dz_over_height;
    const V vertical =
        (stiffness(cell.get(density), tilt) +
         stiffness(cell.across(mesh::up, density), tilt - c.dz_over_height)) *
        (shape.cosine * cell.of_node(terrain, mesh::per_jacobian) * c.per_dz * c.per_dz / 2);
    cell.set(lines, own_part,
             horizontal * (shape.per_area * c.per_square_radius) * cell.thickness());
    cell.set(lines, coupling, where(cell.has_above(), vertical));
  }
};

struct Jacobi : mesh::OnCells {
  enum { r, lines, p, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    const auto diagonal = cell.get(lines, own_part) + cell.get(lines, coupling) +
                          where(cell.has_below(), cell.across(mesh::down, lines, coupling));
    cell.set(p, 0, cell.get(r) / (diagonal * cell.thinness()));
  }
};

// It carries what a pivot has beyond its coupling, which may be a million times smaller, and so
// never subtracts.
struct Factorise : mesh::OnColumns {
  enum { lines, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void along(const C&, Cell cell) {
    V handed_up = 0;
    for (cell.level = 0; cell.level < cell.levels(); ++cell.level) {
      const V excess = cell.get(lines, own_part) + handed_up;
      const V above = cell.get(lines, coupling);
      const V reciprocal = 1 / (excess + above);
      cell.set(lines, per_pivot, reciprocal);
      cell.set(lines, multiplier, above * reciprocal);
      handed_up = excess * (above * reciprocal);
    }
  }
};

// Thomas's algorithm. A GPU has a variant that scans.
struct Line : mesh::OnColumns {
  enum { r, lines, p, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void along(const C&, Cell cell) {
    V carried = 0;
    V below = 0;
    for (cell.level = 0; cell.level < cell.levels(); ++cell.level) {
      carried = carried * below + cell.get(r) * cell.thickness();
      below = cell.get(lines, multiplier);
      cell.set(p, 0, carried * cell.get(lines, per_pivot));
    }
    for (cell.level = cell.levels() - 1; cell.level >= 0; --cell.level) {
      carried = carried * cell.get(lines, multiplier) + cell.get(p);
      cell.set(p, 0, carried);
    }
  }
};

}  // namespace gcr
}  // namespace taskrun
