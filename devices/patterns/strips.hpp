// A mesh in strips from north to south. A GPU's thread block walks down one with several bodies of
// the mesh pattern, each a ring behind the one before. What passes between them stays in rolling
// windows in its shared memory, so a strip computes a rim around its own nodes too.
#pragma once

#include "devices/patterns/median_dual.hpp"

namespace taskrun::mesh {

constexpr int threads_in_a_strip = 768;

// A node in a row of a strip. A position counts the seats of a window.
struct alignas(16) Seat {
  static constexpr int rim_bits = 2, empty = 3;

  std::int32_t node_and_rim;  // the rim is 0 for the strip's own nodes, 1 beside them, and so on
  std::uint16_t beside[6];    // the positions beyond the horizontal faces

  [[nodiscard]] TASKRUN_INLINE int node() const { return node_and_rim >> rim_bits; }
  [[nodiscard]] TASKRUN_INLINE int rim() const { return node_and_rim & empty; }
  static TASKRUN_INLINE int index_of(int face) { return face < own_faces ? face : face - 1; }
};

// A thread has one level of one seat. Tall columns are cut into storeys, which have rims as well.
struct StripShape {
  // For walks over about so many nodes.
  static StripShape of(const MedianDual& dual, int rim, Sizes sizes);

  int rim;    // the bodies, less one
  int seats;  // in a row
  int height, storeys;
  int rings;  // that a strip owns

  [[nodiscard]] TASKRUN_INLINE int rows() const { return rings + 2 * rim; }
  static constexpr int window_rows(int rim) { return rim + 3; }
};

struct Strips {
  Strips(const MedianDual& dual, const StripShape& shape);

  std::vector<Seat> seats;       // [strip][row][seat]
  std::vector<int> first_rings;  // that each strip owns; rising
};

}  // namespace taskrun::mesh
