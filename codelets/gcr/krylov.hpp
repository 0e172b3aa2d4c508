// The vectors and scalars of GCR(k). The list keeps directions p and their images q = A p, which
// are orthogonal, with the reciprocals of their norms. `used` of them count, and the next goes to
// `slot`.
#pragma once

#include <cmath>

#include "codelets/mesh/bodies.hpp"

namespace taskrun {
namespace gcr {

template <class Cell, class V>
TASKRUN_INLINE V weighted(const Cell& cell, V value) {
  return value * (cell.thickness() * cell.shape().weight);
}

template <class Cell>
TASKRUN_INLINE int whole_number(const Cell& cell, int port) {
  return static_cast<int>(cell.of_node(port));
}

template <class Real>
TASKRUN_INLINE Real relative(double squares, Real first_norm) {
  return squares == 0 ? 0 : static_cast<Real>(std::sqrt(squares) / first_norm);
}

struct Moments : mesh::OnCells {
  enum { x, sums, ports };
  static constexpr int folds = 2;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell, V (&sum)[folds]) {
    sum[1] = weighted(cell, cell.get(x));
    sum[0] = sum[1] * cell.get(x);
  }
};

// The weighted squares of r, and of the size of the terms that cancel in it.
struct FirstSquares : mesh::OnCells {
  enum { r, flux, sums, ports };
  static constexpr int folds = 2;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell, V (&sum)[folds]) {
    const V east = cell.get(flux, mesh::along_east) * c.per_radius;
    const V north = cell.get(flux, mesh::along_north) * c.per_radius;
    const V up = cell.get(flux, mesh::upward) * c.per_dz;
    sum[0] = weighted(cell, cell.get(r)) * cell.get(r);
    sum[1] = weighted(cell, (east * east + north * north) * cell.per_area() + up * up);
  }
};

// A first residual that is mere rounding cannot be reduced, so the norm is at least a share of
// those terms. That is its constant.
struct Start : mesh::OnTotals {
  enum { sums, history, first_norm, iterations, used, slot, ports };

  template <class C, class Cell, class Real = typename Cell::Real>
  static TASKRUN_INLINE void finish(const C& c, const double* totals, const Cell& cell) {
    const double least = totals[1] * c.own[0] * c.own[0];
    cell.of_node(first_norm) = static_cast<Real>(std::sqrt(totals[0] < least ? least : totals[0]));
    cell.of_node(history) = totals[0] > least ? 1 : relative(totals[0], cell.of_node(first_norm));
    cell.of_node(iterations) = cell.of_node(used) = cell.of_node(slot) = 0;
  }
};

struct Products : mesh::OnCells {
  enum { q, images, used, products, ports };
  static constexpr int folds = 1;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell, V (&sum)[folds]) {
    sum[0] = cell.copy < whole_number(cell, used) ? weighted(cell, cell.get(q)) * cell.get(images)
                                                  : V(0);
  }
};

struct Factors : mesh::OnTotals {
  enum { products, per_norms, factors, ports };

  template <class C, class Cell, class Real = typename Cell::Real>
  static TASKRUN_INLINE void finish(const C&, const double* totals, const Cell& cell) {
    for (int pair = 0; pair < cell.values_at_a_node(products); ++pair) {
      const double per_norm = cell.of_node(per_norms, pair);
      cell.of_node(factors, pair) = static_cast<Real>(totals[pair] * per_norm * per_norm);
    }
  }
};

struct Orthogonalise : mesh::OnCells {
  enum { p, q, r, factors, used, slot, directions, images, sums, ports };
  static constexpr int folds = 2;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell, V (&sum)[folds]) {
    V direction = cell.get(p);
    V image = cell.get(q);
    for (int pair = 0, count = whole_number(cell, used); pair < count; ++pair) {
      direction -= cell.get(directions, pair) * cell.of_node(factors, pair);
      image -= cell.get(images, pair) * cell.of_node(factors, pair);
    }
    sum[0] = weighted(cell, image) * image;
    sum[1] = weighted(cell, image) * cell.get(r);
    const int free = whole_number(cell, slot);
    cell.set(directions, free, direction);
    cell.set(images, free, image);
  }
};

// An image of 0 leads nowhere, and makes the residual NaN, unless there was nothing to solve.
struct Length : mesh::OnTotals {
  enum { sums, history, slot, per_norms, alpha, ports };

  template <class C, class Cell, class Real = typename Cell::Real>
  static TASKRUN_INLINE void finish(const C&, const double* totals, const Cell& cell) {
    const bool is_solved = cell.of_node(history) == 0;
    cell.of_node(per_norms, whole_number(cell, slot)) = static_cast<Real>(1 / std::sqrt(totals[0]));
    cell.of_node(alpha) = static_cast<Real>(is_solved ? 0 : totals[1] / totals[0]);
  }
};

struct Advance : mesh::OnCells {
  enum { directions, images, slot, alpha, potential, r, squares, ports };
  static constexpr int folds = 1;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell, V (&sum)[folds]) {
    const int latest = whole_number(cell, slot);
    const V solution = cell.get(potential) + cell.get(directions, latest) * cell.of_node(alpha);
    const V left = cell.get(r) - cell.get(images, latest) * cell.of_node(alpha);
    sum[0] = weighted(cell, left) * left;
    cell.set(potential, 0, solution);
    cell.set(r, 0, left);
  }
};

// Its constants are k and the history's last index.
struct Progress : mesh::OnTotals {
  enum { squares, first_norm, history, iterations, used, slot, residual, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void finish(const C& c, const double* totals, const Cell& cell) {
    cell.of_node(residual) = relative(totals[0], cell.of_node(first_norm));
    if (cell.of_node(iterations) < c.own[1]) cell.of_node(iterations) += 1;
    cell.of_node(history, whole_number(cell, iterations)) = cell.of_node(residual);
    cell.of_node(used) = cell.of_node(slot) + 1;
    cell.of_node(slot) = cell.of_node(used) < c.own[0] ? cell.of_node(used) : 0;
  }
};

struct Residual : mesh::OnTotals {
  enum { sums, first_norm, residual, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void finish(const C&, const double* totals, const Cell& cell) {
    cell.of_node(residual) = relative(totals[0], cell.of_node(first_norm));
  }
};

struct Mean : mesh::OnTotals {
  enum { sums, mean, ports };

  template <class C, class Cell, class Real = typename Cell::Real>
  static TASKRUN_INLINE void finish(const C&, const double* totals, const Cell& cell) {
    cell.of_node(mean) =
        static_cast<Real>(totals[1] / cell.sweep.sizes.nodes / (cell.levels() - 1));
  }
};

struct Shift : mesh::OnCells {
  enum { mean, potential, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    cell.set(potential, 0, cell.get(potential) - cell.of_node(mean));
  }
};

}  // namespace gcr
}  // namespace taskrun
