// The flows of the standard cases, and the check that a step is stable.
#pragma once

#include <cmath>

#include "codelets/mpdata/bodies.hpp"

namespace taskrun {
namespace mpdata {

// The table has, by level, the overturning's factors for the horizontal faces and for the top. Then
// come, for each node, the rotation's flow and the overturning's, through each of its own faces.
struct CaseFlow : mesh::OnCells {
  enum { strength, flow, ports };

  template <class C, class Cell, class V = typename Cell::V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    const std::int64_t own = 2 * (cell.levels() + std::int64_t{cell.node()} * own_faces);
    const V sideways = cell.profile(0) * cell.of_node(strength);
    const V upward = cell.profile(cell.levels()) * cell.of_node(strength);
    set_faces(cell, flow, [&](int face) TASKRUN_INLINE_LAMBDA {
      return (face == mesh::up ? upward : sideways) * cell.table(own + own_faces + face) +
             cell.table(own + face);
    });
  }
};

// Its constant is the step's share of the period. The strength is that of the step's middle.
struct Clock : mesh::OnTotals {
  enum { steps_done, strength, ports };

  template <class C, class Cell, class Real = typename Cell::Real>
  static TASKRUN_INLINE void finish(const C& c, const double*, const Cell& cell) {
    constexpr double pi = 3.14159265358979323846;
    cell.of_node(strength) =
        static_cast<Real>(std::cos(pi * (cell.of_node(steps_done) + 0.5) * c.own[0]));
    cell.of_node(steps_done) += 1;
  }
};

struct Outflow : mesh::OnCells {
  enum { flow, mass, courant, ports };
  static constexpr int folds = 1;
  static constexpr bool takes_largest = true;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell, V (&largest)[folds]) {
    largest[0] =
        dt_of(c) / cell.get(mass) * divergence(c, cell, [&](int face) TASKRUN_INLINE_LAMBDA {
          return positive_part(cell.outflow(face, flow));
        });
  }
};

struct Courant : mesh::OnTotals {
  enum { by_node, courant, stable_dt, ports };
  static constexpr bool takes_largest = true;

  template <class C, class Cell, class Real = typename Cell::Real>
  static TASKRUN_INLINE void finish(const C& c, const double* largest, const Cell& cell) {
    constexpr double past_printing = 1.00001;  // so that the printed digits are stable too
    const double number = mesh::fold_total<Courant>(cell.of_node(courant), largest[0]);
    cell.of_node(courant) = static_cast<Real>(number);
    cell.of_node(stable_dt) = static_cast<Real>(dt_of(c) / (past_printing * number + 1e-20));
  }
};

}  // namespace mpdata
}  // namespace taskrun
