// The stencil pattern: a body computes one cell of a box from its 27 neighbours. Arrays are
// [x][y][z]. x and y are periodic. Unless z is too, a body reads anything past its ends, and
// must mask that.
//
//   struct Body {
//     static constexpr int inputs, outputs, profiles;
//     static constexpr bool is_periodic;  // in z
//     template <class Real> struct Constants;
//     static void at(constants, cell, V (&out)[outputs]);
//   };
//
// A cell has get(input, dx, dy, dz), profile(index), and the masks has_below() and has_above().
// This header and every body are C++14 with no heap, recursion, exceptions or virtual calls.
#pragma once

#include <cstdint>

#include "devices/patterns/inline.hpp"

namespace taskrun {

struct Box {
  int nx, ny, nz;

  TASKRUN_INLINE std::int64_t plane() const { return std::int64_t{ny} * nz; }
  // Of a neighbour's index, which is at most a period off.
  static TASKRUN_INLINE int wrapped(int index, int size) {
    return index < 0 ? index + size : index >= size ? index - size : index;
  }
};

template <class Body>
constexpr int profile_slots = Body::profiles > 0 ? Body::profiles : 1;

template <class Body, class Real>
struct StencilSweep {
  typename Body::template Constants<Real> constants;
  Box box;
  const Real* input[Body::inputs];
  const Real* profile[profile_slots<Body>];
  Real* output[Body::outputs];
  // For a periodic body on a CPU: the planes of each input and output that is a rolling window.
  int window[Body::inputs + Body::outputs];
};

// A cell whose neighbours are in registers. The compiler drops those that the body does not read.
template <class Body, class V>
struct Window {
  V values[Body::inputs][3][3][3];
  V profiles[profile_slots<Body>];
  int own_level, highest_level;

  TASKRUN_INLINE V get(int input, int dx, int dy, int dz) const {
    return values[input][dx + 1][dy + 1][dz + 1];
  }
  TASKRUN_INLINE V profile(int index) const { return profiles[index]; }
  TASKRUN_INLINE auto has_below() const { return V(own_level) > V(0); }
  TASKRUN_INLINE auto has_above() const { return V(own_level) < V(highest_level); }
};

// Takes one point of the y-z plane through some x. Each step loads only the plane ahead.
template <class V, class Body, class Real, class Memory>
TASKRUN_INLINE void march(const StencilSweep<Body, Real>& sweep, int y, int z, int first, int end,
                          Memory memory) {
  const Box box = sweep.box;
  const int rows[3] = {Box::wrapped(y - 1, box.ny) * box.nz + z, y * box.nz + z,
                       Box::wrapped(y + 1, box.ny) * box.nz + z};
  const bool has_level[3] = {z > 0, true, z + 1 < box.nz};
  const int wraps[3] = {box.nz - 1, 0, 1 - box.nz};
  Window<Body, V> window{};
  window.own_level = z;
  window.highest_level = box.nz - 1;
  TASKRUN_UNROLL
  for (int index = 0; index < Body::profiles; ++index)
    window.profiles[index] = sweep.profile[index][z];

  const int plane = box.ny * box.nz;
  const auto advance_to = [&](int x) {
    const std::int64_t ahead = std::int64_t{Box::wrapped(x + 1, box.nx)} * plane;
    const std::int64_t soon = std::int64_t{x + 4 < end ? x + 4 : end - 1} * plane;
    TASKRUN_UNROLL
    for (int input = 0; input < Body::inputs; ++input) {
      const Real* const values = sweep.input[input] + ahead;
      memory.fetch_ahead(sweep.input[input] + soon + rows[1]);
      TASKRUN_UNROLL
      for (int at = 0; at < 9; ++at) {
        auto& planes = window.values[input];
        planes[0][at / 3][at % 3] = planes[1][at / 3][at % 3];
        planes[1][at / 3][at % 3] = planes[2][at / 3][at % 3];
        const Real* const line = values + rows[at / 3];
        planes[2][at / 3][at % 3] = Body::is_periodic
                                        ? line[has_level[at % 3] ? at % 3 - 1 : wraps[at % 3]]
                                    : has_level[at % 3] ? line[at % 3 - 1]
                                                        : 0;
      }
    }
  };
  advance_to(first - 2);
  advance_to(first - 1);
  TASKRUN_UNROLL_THRICE  // after which each plane is back in its registers
      for (int x = first; x < end; ++x) {
    advance_to(x);
    V out[Body::outputs];
    Body::at(sweep.constants, window, out);
    TASKRUN_UNROLL
    for (int output = 0; output < Body::outputs; ++output)
      memory.store(sweep.output[output] + std::int64_t{x} * plane + rows[1], out[output].value);
  }
}

}  // namespace taskrun
