// The mesh pattern: a body computes one cell of a mesh with levels, and gathers from the cells
// beyond its faces. Arrays are [node][copy][slice][level]; copies, such as tracers, take turns.
//
//   struct Body : OnCells {            // or OnColumns, with along(constants, cell)
//     static constexpr int ports;
//     static void at(constants, cell);
//   };
//
// This header and every body are C++14 with no heap, recursion, exceptions or virtual calls.
#pragma once

#include <cstdint>

#include "devices/patterns/inline.hpp"

namespace taskrun {
namespace mesh {

// A field on faces has a slice for each of the first four, with what leaves the cell there. Its
// neighbours keep the others. A closed face, at a pole or a lid or without a neighbour, holds 0.
enum Face { east, poleward, equatorward, up, west, far_equatorward, far_poleward, down };
constexpr int own_faces = 4, faces = 8;
constexpr bool is_vertical(int face) { return face % own_faces == up; }

struct alignas(16) Links {
  std::int32_t across[faces];  // the node itself beyond `up`, `down`, and a face that it lacks
  std::int32_t kept[up];  // of the other horizontal faces: their keeper * own_faces + its slice
  std::int32_t run;       // nodes, from this one on, whose links are those before plus one node
};

// In the plane of longitude and latitude.
template <class Real>
struct alignas(16) Shape {
  Real per_area;
  Real weight;  // the area over the mean area
  Real cosine, per_cosine;
  Real eastward[faces], northward[faces];  // half of the outward normal, as long as the face
  Real open_northward;                     // that of `poleward`, but 0 at a pole
};

template <class Real>
struct Constants {
  Real radius, per_radius, per_square_radius, per_dz, per_height, dz_over_height;
  Real own[4];  // the codelet's
};

constexpr int most_ports = 9;

template <class Real>
struct PortView {
  Real* data;
  int stride;        // from node to node; 0 for scalars
  int copy_stride;   // 0 if all copies share it
  int slice_stride;  // the levels, or more
  // A rolling window turns over at this node: it, and those after it, lie so many nodes earlier.
  int turn, window;
};

struct Sizes {
  int nodes, levels, copies;
};

template <class Real>
struct Sweep {
  Constants<Real> constants;
  Sizes sizes;
  const Links* links;
  const Shape<Real>* shapes;
  const Real* table;  // the codelet's
  PortView<Real> ports[most_ports];
};

// What all devices' cells have. A reference to one is good while its sweep and links are.
template <class Real>
struct Place {
  const Sweep<Real>& sweep;
  const Links& links;
  int copy;
  int level;
  int step;  // along the links' run; only a CPU takes runs

  TASKRUN_INLINE int node() const { return links.across[up] + step; }
  TASKRUN_INLINE int levels() const { return sweep.sizes.levels; }
  TASKRUN_INLINE const Shape<Real>& shape(int face = up) const {
    return (sweep.shapes + links.across[face])[step];
  }
  TASKRUN_INLINE Real per_area() const { return shape().per_area; }
  // Of a port without levels, which is never a window.
  TASKRUN_INLINE Real& of_node(int port, int index = 0, int face = up) const {
    return sweep.ports[port].data[copy * sweep.ports[port].copy_stride + index +
                                  std::int64_t{links.across[face] + step} * values_at_a_node(port)];
  }
  TASKRUN_INLINE int values_at_a_node(int port) const { return sweep.ports[port].stride; }
  TASKRUN_INLINE Real table(std::int64_t index) const { return sweep.table[index]; }

  TASKRUN_INLINE Real* start(int port, int node) const {
    const PortView<Real>& view = sweep.ports[port];
    return view.data + copy * view.copy_stride +
           std::int64_t{node < view.turn ? node : node - view.window} * view.stride;
  }
  // Both at level 0, and without the step.
  TASKRUN_INLINE Real* column(int port, int slice, int face = up) const {
    return start(port, links.across[face]) + slice * sweep.ports[port].slice_stride;
  }
  TASKRUN_INLINE Real* column_of_other_face(int port, int face) const {
    const int kept = links.kept[face - own_faces];
    return start(port, kept >> 2) + (kept & 3) * sweep.ports[port].slice_stride;
  }

  TASKRUN_INLINE Real load(int port, int slice, int face, int rise) const {
    return column(port, slice, face)[level + rise];
  }
  // What the neighbour beyond one of the other horizontal faces keeps for it.
  TASKRUN_INLINE Real load_other_face(int port, int face) const {
    return column_of_other_face(port, face)[level];
  }
  TASKRUN_INLINE void store(int port, int slice, Real value) const {
    column(port, slice)[level] = value;
  }
};

// One level at a time, for a CUDA thread or a pipeline slot. A CPU's cell has the same interface.
// A device may bring a place with its own loads and stores.
template <class Number, class OwnPlace = Place<typename Number::Real>>
struct Cell : OwnPlace {
  using V = Number;
  using Real = typename V::Real;
  using Mask = typename V::Mask;

  TASKRUN_INLINE Cell(const Sweep<Real>& sweep, const Links& links, int copy, int level)
      : OwnPlace{Place<Real>{sweep, links, copy, level, 0}} {}
  TASKRUN_INLINE explicit Cell(const OwnPlace& place) : OwnPlace(place) {}

  TASKRUN_INLINE Mask has_above() const { return {this->level + 1 < this->levels()}; }
  TASKRUN_INLINE Mask has_below() const { return {this->level > 0}; }
  // The levels on the lids are half as thick.
  TASKRUN_INLINE V thinness() const { return select(has_above() & has_below(), V(1), V(2)); }
  TASKRUN_INLINE V thickness() const { return select(has_above() & has_below(), V(1), V(0.5)); }
  TASKRUN_INLINE V height_in_levels() const { return this->level; }
  // The table's entries from `first` on are by level.
  TASKRUN_INLINE V profile(std::int64_t first) const { return this->table(first + this->level); }

  TASKRUN_INLINE V get(int port, int slice = 0) const { return this->load(port, slice, up, 0); }
  // Of a port with more levels.
  TASKRUN_INLINE V shifted(int port, int by) const { return this->load(port, 0, up, by); }
  // Beyond a lid lies the cell itself.
  TASKRUN_INLINE V across(int face, int port, int slice = 0) const {
    const int rise = face == up ? int{has_above().set} : face == down ? -int{has_below().set} : 0;
    return this->load(port, slice, is_vertical(face) ? up : face, rise);
  }
  TASKRUN_INLINE V outflow(int face, int port) const {
    if (face < own_faces) return get(port, face);
    if (face == down) return where(has_below(), -across(down, port, up));
    return -this->load_other_face(port, face);
  }
  TASKRUN_INLINE void set(int port, int slice, V value) const {
    this->store(port, slice, value.value);
  }
};

// The kinds of body. With `folds`, `at` takes V (&)[folds] too, and the last port gets the sums
// over the levels, or the largest values, which must not be negative.
struct OnCells {
  static constexpr int folds = 0;
  static constexpr bool takes_largest = false;
};
// It sets the cell's `level` as it pleases.
struct OnColumns {};
// finish(constants, totals, cell) gets the rows of its first port, folded over all nodes in a fixed
// order. A body whose first port is a scalar gets none.
struct OnTotals {
  static constexpr bool takes_largest = false;
};

constexpr int most_totals = 64;

template <class Body, class Number>
TASKRUN_INLINE Number fold(Number a, Number b) {
  return Body::takes_largest ? max(a, b) : a + b;
}
template <class Body>
TASKRUN_INLINE double fold_total(double a, double b) {
  return Body::takes_largest ? (b > a || b != b ? b : a) : a + b;
}

// Gives `at` its folds only if it takes them.
template <class Body, class AnyCell, class V>
TASKRUN_INLINE auto compute(const AnyCell& cell, V (&folded)[Body::folds])
    -> decltype(Body::at(cell.sweep.constants, cell, folded)) {
  Body::at(cell.sweep.constants, cell, folded);
}
template <class Body, class AnyCell, class Unused>
TASKRUN_INLINE auto compute(const AnyCell& cell, Unused&)
    -> decltype(Body::at(cell.sweep.constants, cell)) {
  Body::at(cell.sweep.constants, cell);
}
template <class Body>
constexpr int fold_slots = Body::folds > 0 ? Body::folds : 1;

// The totals, one node after another.
template <class Body, class V, class Real>
TASKRUN_INLINE void run_totals(const Sweep<Real>& sweep) {
  constexpr int lanes = 8;
  const PortView<Real> rows = sweep.ports[0];
  double totals[most_totals];
  for (int row = 0; row < rows.stride; ++row) {
    double parts[lanes] = {};
    for (int first = 0; first < sweep.sizes.nodes; first += lanes)  // a grid has 8 n nodes
      for (int lane = 0; lane < lanes; ++lane)
        parts[lane] = fold_total<Body>(parts[lane],
                                       rows.data[std::int64_t{first + lane} * rows.stride + row]);
    totals[row] = 0;
    for (const double part : parts) totals[row] = fold_total<Body>(totals[row], part);
  }
  Body::finish(sweep.constants, totals, Cell<V>(sweep, sweep.links[0], 0, 0));
}

}  // namespace mesh
}  // namespace taskrun
