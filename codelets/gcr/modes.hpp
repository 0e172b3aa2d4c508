// The smoothest eigenvectors of the operator's vertical part, for a density that is exponential in
// height. A port has them one after another, by level. The first is 1, and their squares, weighted
// by that density, add up alike.
#pragma once

#include <cmath>

#include "devices/patterns/mesh.hpp"

namespace taskrun {
namespace gcr {

constexpr double pi = 3.14159265358979323846;

struct ColumnDensity : mesh::OnCells {
  enum { density, column, ports };
  static constexpr int folds = 1;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell, V (&sum)[folds]) {
    sum[0] = cell.get(density) * cell.thickness();
  }
};

// The mass of each column, and its moment about the ground.
struct DensityMoments : mesh::OnCells {
  enum { density, sums, ports };
  static constexpr int folds = 2;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C& c, const Cell& cell, V (&sum)[folds]) {
    sum[0] = cell.get(density) * cell.thickness();
    sum[1] = sum[0] * (cell.height_in_levels() * c.dz_over_height);
  }
};

// For the exponential that has the air's centre of mass. Its constant is their number.
struct Modes : mesh::OnTotals {
  enum { sums, modes, ports };

  template <class C, class Cell, class Real = typename Cell::Real>
  static TASKRUN_INLINE void finish(const C& c, const double* totals, const Cell& cell) {
    const int top = cell.levels() - 1;
    for (int level = 0; level <= top; ++level) cell.of_node(modes, level) = 1;
    if (c.own[0] < 2) return;
    const double half_decay = half_decay_of(totals[1] / totals[0], top);
    for (int mode = 1; mode < c.own[0]; ++mode) {
      Real* const values = &cell.of_node(modes, mode * cell.levels());
      const double turn = pi * mode / top;
      const double skew = std::sinh(half_decay) / std::sin(turn);
      double mass = 0;
      double squares = 0;
      for (int level = 0; level <= top; ++level) {
        const double root = std::exp(-half_decay * level);
        const double wave = mode == top ? std::cos(turn * level) / root
                                        : std::cos(turn * level) - skew * std::sin(turn * level);
        const double thickness = level == 0 || level == top ? 0.5 : 1;
        values[level] = static_cast<Real>(wave / root);
        mass += thickness * root * root;
        squares += thickness * wave * wave;
      }
      for (int level = 0; level <= top; ++level)
        values[level] *= static_cast<Real>(std::sqrt(mass / squares));
    }
  }

 private:
  // From one level to the next, by bisection. The centre is a share of the height. Modes that are
  // not those of these very levels would stall GCR where the levels are few.
  static TASKRUN_INLINE double half_decay_of(double centre, int top) {
    constexpr double most = 7;  // over the column
    const double offset = 1 - 2 * centre;
    double half = most / 2;
    for (double step = most / 4; step > 1e-4; step /= 2)
      half += 1 / std::tanh(half) - 2 / (top * std::sinh(2 * half / top)) < std::fabs(offset)
                  ? step
                  : -step;
    return std::copysign(half, offset) / top;
  }
};

struct ToModes : mesh::OnCells {
  enum { r, modes, amplitudes, ports };
  static constexpr int folds = 1;

  template <class C, class Cell, class V>
  static TASKRUN_INLINE void at(const C&, const Cell& cell, V (&sum)[folds]) {
    sum[0] = cell.get(r) * cell.thickness() * cell.get(modes, cell.copy);
  }
};

struct AddModes : mesh::OnCells {
  enum { amplitudes, modes, p, ports };

  template <class C, class Cell>
  static TASKRUN_INLINE void at(const C&, const Cell& cell) {
    auto sum = cell.get(p);
    for (int mode = 0; mode < cell.values_at_a_node(amplitudes); ++mode)
      sum += cell.get(modes, mode) * cell.of_node(amplitudes, mode);
    cell.set(p, 0, sum);
  }
};

}  // namespace gcr
}  // namespace taskrun
