// MPDATA in a periodic box of two or three axes, as PyMPDATA has it. A cell keeps the Courant
// numbers of its upper faces. With two axes, the second is the pattern's z.
#pragma once

#include "codelets/mpdata/formulas.hpp"
#include "devices/patterns/stencil.hpp"

namespace taskrun {
namespace structured {

constexpr double epsilon = 1e-15;

template <class Real>
struct Options {
  bool is_infinite;     // the gauge
  bool has_both_terms;  // of three axes' cross terms
};

template <int axes>
struct Body {
  static constexpr int profiles = 0;
  static constexpr bool is_periodic = true;
  template <class Real>
  using Constants = Options<Real>;

  // So many cells along an axis, and then along another.
  template <class Cell>
  static TASKRUN_INLINE auto beside(const Cell& cell, int input, int axis, int step, int other = 0,
                                    int other_step = 0) {
    const auto along = [&](int which) {
      return (axis == which ? step : 0) + (other == which ? other_step : 0);
    };
    return cell.get(input, along(0), axes == 3 ? along(1) : 0, along(axes - 1));
  }

  // through(axis, lower cell) gives the flux through the face above that cell, which is -1 or 0.
  template <class V, class Through>
  static TASKRUN_INLINE V advanced(V value, const Through& through) {
    TASKRUN_UNROLL
    for (int axis = 0; axis < axes; ++axis) value -= through(axis, 0) - through(axis, -1);
    return value;
  }

  template <class Cell, class V>
  static TASKRUN_INLINE V flux(bool is_bare, const Cell& cell, int psi, int axis, int lower,
                               V courant) {
    return is_bare ? courant
                   : mpdata::upwind(courant, beside(cell, psi, axis, lower),
                                    beside(cell, psi, axis, lower + 1));
  }

  // `shares` is the input with those of the entering flux, and the next has the others.
  template <class Cell>
  static TASKRUN_INLINE auto limited(const Cell& cell, int courants, int shares, int axis,
                                     int lower) {
    return mpdata::limited(beside(cell, courants + axis, axis, lower),
                           beside(cell, shares, axis, lower), beside(cell, shares + 1, axis, lower),
                           beside(cell, shares, axis, lower + 1),
                           beside(cell, shares + 1, axis, lower + 1));
  }
};

// From psi and the Courant numbers. The first pass is this in the standard gauge.
template <int axes>
struct Update : Body<axes> {
  static constexpr int inputs = 1 + axes, outputs = 1;
  using B = Body<axes>;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell, V (&out)[outputs]) {
    out[0] = B::advanced(cell.get(0, 0, 0, 0), [&](int axis, int lower) TASKRUN_INLINE_LAMBDA {
      return B::flux(c.is_infinite, cell, 0, axis, lower, B::beside(cell, 1 + axis, axis, lower));
    });
  }
};

// From the same.
template <int axes>
struct Antidiffusive : Body<axes> {
  static constexpr int inputs = 1 + axes, outputs = axes;
  using B = Body<axes>;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell, V (&out)[outputs]) {
    const auto contrast = [&](V high, V low, double cells) TASKRUN_INLINE_LAMBDA {
      return c.is_infinite ? (high - low) * (1 / cells) : (high - low) / (high + low + epsilon);
    };
    TASKRUN_UNROLL
    for (int axis = 0; axis < axes; ++axis) {
      const auto pair = [&](int input, int other, int step) TASKRUN_INLINE_LAMBDA {
        return B::beside(cell, input, other, step) + B::beside(cell, input, other, step, axis, 1);
      };
      const auto cross_term = [&](int other) TASKRUN_INLINE_LAMBDA {
        return (pair(1 + other, other, 0) + pair(1 + other, other, -1)) *
               contrast(pair(0, other, 1), pair(0, other, -1), 4);
      };
      V across = cross_term((axis + 1) % axes);
      if (axes == 3 && c.has_both_terms) across += cross_term((axis + 2) % axes);
      const V courant = cell.get(1 + axis, 0, 0, 0);
      out[axis] = (abs(courant) - courant * courant) *
                      contrast(B::beside(cell, 0, axis, 1), cell.get(0, 0, 0, 0), 2) -
                  courant * (0.125 * across);
    }
  }
};

// From the step's first psi, the latest, and the antidiffusive Courant numbers.
template <int axes>
struct Limiter : Body<axes> {
  static constexpr int inputs = 2 + axes, outputs = 2;
  using B = Body<axes>;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell, V (&out)[outputs]) {
    const V own = cell.get(1, 0, 0, 0);
    V largest = max(own, cell.get(0, 0, 0, 0));
    V smallest = min(own, cell.get(0, 0, 0, 0));
    V entering = 0;
    V leaving = 0;
    TASKRUN_UNROLL
    for (int face = 0; face < 2 * axes; ++face) {
      const int axis = face / 2;
      const int lower = face % 2 - 1;
      const V first = B::beside(cell, 0, axis, 2 * lower + 1);
      const V latest = B::beside(cell, 1, axis, 2 * lower + 1);
      largest = max(largest, max(first, latest));
      smallest = min(smallest, min(first, latest));
      const V flux =
          B::flux(c.is_infinite, cell, 1, axis, lower, B::beside(cell, 2 + axis, axis, lower));
      (lower == 0 ? leaving : entering) += max(flux, 0);
      (lower == 0 ? entering : leaving) -= min(flux, 0);
    }
    out[mpdata::of_entering] = mpdata::share_of(largest - own, entering, epsilon);
    out[mpdata::of_leaving] = mpdata::share_of(own - smallest, leaving, epsilon);
  }
};

// From the latest psi, the antidiffusive Courant numbers and the limiter's shares.
template <int axes>
struct LimitedUpdate : Body<axes> {
  static constexpr int inputs = 3 + axes, outputs = 1;
  using B = Body<axes>;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell, V (&out)[outputs]) {
    out[0] = B::advanced(cell.get(0, 0, 0, 0), [&](int axis, int lower) TASKRUN_INLINE_LAMBDA {
      return B::flux(c.is_infinite, cell, 0, axis, lower,
                     B::limited(cell, 1, 1 + axes, axis, lower));
    });
  }
};

// From the last two of those, for a further pass.
template <int axes>
struct Limit : Body<axes> {
  static constexpr int inputs = 2 + axes, outputs = axes;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell, V (&out)[outputs]) {
    TASKRUN_UNROLL
    for (int axis = 0; axis < axes; ++axis) out[axis] = Body<axes>::limited(cell, 0, axes, axis, 0);
  }
};

// From the Courant numbers: the share of a cell that leaves it in a step.
template <int axes>
struct Outflow : Body<axes> {
  static constexpr int inputs = axes, outputs = 1;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell, V (&out)[outputs]) {
    out[0] = 0;
    TASKRUN_UNROLL
    for (int axis = 0; axis < axes; ++axis)
      out[0] += max(cell.get(axis, 0, 0, 0), 0) - min(Body<axes>::beside(cell, axis, axis, -1), 0);
  }
};

// How far psi is below 0.
struct Deficit : Body<2> {
  static constexpr int inputs = 1, outputs = 1;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell, V (&out)[outputs]) {
    out[0] = max(-cell.get(0, 0, 0, 0), 0);
  }
};

}  // namespace structured
}  // namespace taskrun
