// A mesh in strips from north to south. A GPU's thread block walks down one with two bodies of the
// mesh pattern, the second a ring behind. What passes between them stays in a rolling window in its
// shared memory, so the first computes a rim around the strip too.
#pragma once

#include "devices/patterns/median_dual.hpp"

namespace taskrun::mesh {

constexpr int threads_in_a_strip = 384;
constexpr int rows_in_a_window = 4;  // three are read while the next is written

// A node in a row of a strip. A position counts the seats of a window.
struct alignas(16) Seat {
  static constexpr int rim_bits = 2, empty = 3;

  std::int32_t node_and_rim;  // the rim is 0 for the strip's own nodes, and 1 beside them
  std::uint16_t beside[6];    // the positions beyond the horizontal faces

  [[nodiscard]] constexpr int node() const { return node_and_rim >> rim_bits; }
  [[nodiscard]] constexpr int rim() const { return node_and_rim & empty; }
  static constexpr int index_of(int face) { return face < own_faces ? face : face - 1; }
};

// A thread has one level of one seat. Tall columns are cut into storeys, which have rims as well.
struct StripShape {
  // For walks over about so many nodes.
  static StripShape of(const MedianDual& dual, Sizes sizes);

  int seats;  // in a row
  int height, storeys;
  int rings;  // that a strip owns

  [[nodiscard]] constexpr int rows() const { return rings + 2; }
};

struct Strips {
  Strips(const MedianDual& dual, const StripShape& shape);

  std::vector<Seat> seats;       // [strip][row][seat]
  std::vector<int> first_rings;  // that each strip owns; rising
};

}  // namespace taskrun::mesh
