// Piacsek and Williams's advection on an Arakawa C grid, as the Met Office NERC Cloud model has it.
// Level 0 lies below the ground.
#pragma once

#include "devices/patterns/stencil.hpp"

namespace taskrun {
namespace advection {

enum Input { u, v, w, theta };
// The factors of the fluxes from below and to above: for cell centres, and for the levels of w.
enum Profile { a1, a2, b1, b2 };

struct Body {
  static constexpr bool is_periodic = false;

  template <class Real>
  struct Constants {
    Real cx, cy;  // a quarter over the spacing
  };

  // Of the field f, which lies half a cell along (sx, sy, sz) from the centres.
  template <int sx, int sy, int sz, class C, class Cell, class V>
  static TASKRUN_INLINE V tendency(const C& c, const Cell& cell, int f, V from_below, V to_above) {
    const V along_x = cell.get(f, -1, 0, 0) * twice_mean<sx, sy, sz>(cell, u, -1, 0, 0) -
                      cell.get(f, 1, 0, 0) * twice_mean<sx, sy, sz>(cell, u, 0, 0, 0);
    const V along_y = cell.get(f, 0, -1, 0) * twice_mean<sx, sy, sz>(cell, v, 0, -1, 0) -
                      cell.get(f, 0, 1, 0) * twice_mean<sx, sy, sz>(cell, v, 0, 0, 0);
    const V arriving =
        from_below * cell.get(f, 0, 0, -1) * twice_mean<sx, sy, sz>(cell, w, 0, 0, -1);
    const V leaving = to_above * cell.get(f, 0, 0, 1) * twice_mean<sx, sy, sz>(cell, w, 0, 0, 0);
    const auto is_inside = cell.has_below();
    const auto is_below_lid = cell.has_above();
    return where(sz == 0 ? is_inside : is_inside & is_below_lid,
                 c.cx * along_x + c.cy * along_y + (arriving - where(is_below_lid, leaving)));
  }

 private:
  template <int sx, int sy, int sz, class Cell>
  static TASKRUN_INLINE auto twice_mean(const Cell& cell, int wind, int dx, int dy, int dz) {
    return cell.get(wind, dx, dy, dz) + cell.get(wind, dx + sx, dy + sy, dz + sz);
  }
};

struct Momentum : Body {
  static constexpr int inputs = 3, profiles = 4, outputs = 3;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell, V (&out)[outputs]) {
    out[u] = tendency<1, 0, 0>(c, cell, u, cell.profile(a1), cell.profile(a2));
    out[v] = tendency<0, 1, 0>(c, cell, v, cell.profile(a1), cell.profile(a2));
    out[w] = tendency<0, 0, 1>(c, cell, w, cell.profile(b1), cell.profile(b2));
  }
};

struct Scalar : Body {
  static constexpr int inputs = 4, profiles = 2, outputs = 1;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell, V (&out)[outputs]) {
    out[0] = tendency<0, 0, 0>(c, cell, theta, cell.profile(a1), cell.profile(a2));
  }
};

}  // namespace advection
}  // namespace taskrun
