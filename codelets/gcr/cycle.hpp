// A multigrid cycle, as a list of operations on vectors that are [row][mode]. Each vertical mode
// has its own problem (A + shift) x = b in the plane, and all share the matrices. It is HLS source
// too.
#pragma once

#include "codelets/mesh/bodies.hpp"
#include "devices/fpga/chip/word.hpp"
#include "devices/patterns/lane.hpp"

namespace taskrun {
namespace gcr {

// With a `load`, y = the residual times `diagonal`, over the column's mass.
// Otherwise y = z + weight (b - A x) / (divisor + shift), with the parts that it has. A `store`
// makes that times `diagonal` the correction.
struct Operation {
  enum Kind { load, store, sparse, shifted };
  static constexpr int none = -1;

  Kind kind;
  int rows;
  int matrix;             // its first entry among the starts of rows
  int diagonal, divisor;  // their first entries among the numbers
  int x, b, z, y;         // their first rows in the work
  double weight;
};

template <class Real>
struct Cycle {
  int modes;
  const std::int64_t* starts;
  const int* columns;
  const Real* entries;
  const Real* numbers;  // the shifts come first
  const Real *residual, *column_density, *terrain;
  Real *work, *correction;

  TASKRUN_INLINE Real* in_work(int vector, int row, int mode) const {
    return work + std::int64_t{vector + row} * modes + mode;
  }

  // Of every `stride`th entry of the row, from `offset`. `lanes` loads and stores some modes.
  template <class Lanes, class V = typename Lanes::V>
  TASKRUN_INLINE V product(const Operation& o, int row, int mode, const Lanes& lanes, int offset,
                           int stride) const {
    V even = 0;
    V odd = 0;
    if (o.matrix == Operation::none) return even;
    const Real* const x = in_work(o.x, 0, mode);
    const auto term = [&](std::int64_t at) TASKRUN_INLINE_LAMBDA {
      return lanes.load(x + std::int64_t{columns[at]} * modes) * entries[at];
    };
    const std::int64_t end = starts[o.matrix + row + 1];
    std::int64_t at = starts[o.matrix + row] + offset;
    for (; at + stride < end; at += 2 * stride) {
      even += term(at);
      odd += term(at + stride);
    }
    if (at < end) even += term(at);
    return even + odd;
  }

  template <class Lanes, class V>
  TASKRUN_INLINE void finish(const Operation& o, int row, int mode, const Lanes& lanes,
                             V sum) const {
    const auto vector = [&](int which) TASKRUN_INLINE_LAMBDA {
      return which == Operation::none ? V(0) : lanes.load(in_work(which, row, mode));
    };
    const std::int64_t own = std::int64_t{row} * modes + mode;
    if (o.kind == Operation::load)
      return lanes.store(in_work(o.y, row, mode),
                         lanes.load(residual + own) / lanes.load(column_density + own) *
                             (numbers[o.diagonal + row] * terrain[4 * row + mesh::per_jacobian]));
    const V shift = lanes.load(numbers + mode);
    if (o.kind == Operation::shifted) sum += shift * vector(o.x);
    V weight = o.weight;
    if (o.divisor != Operation::none) {
      const V divisor = shift + numbers[o.divisor + row];
      weight = where(divisor > 0, weight / divisor);
    }
    const V value = vector(o.z) + weight * (vector(o.b) - sum);
    if (o.kind == Operation::store)
      lanes.store(correction + own, value * numbers[o.diagonal + row]);
    else
      lanes.store(in_work(o.y, row, mode), value);
  }
};

template <class Number>
struct OneMode {
  using V = Number;

  TASKRUN_INLINE V load(const typename V::Real* from) const { return *from; }
  TASKRUN_INLINE void store(typename V::Real* to, V value) const { *to = value.value; }
};

struct CycleSizes {
  int modes, operations;
};

template <class Real>
struct CycleOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch&, const CycleSizes* sizes,
                                 const Operation* operations, const std::int64_t* starts,
                                 const int* columns, const Real* entries, const Real* numbers,
                                 Real* residual, Real* column_density, Real* terrain, Real* work,
                                 Real* correction) {
    const Cycle<Real> cycle{sizes->modes, starts,         columns, entries, numbers,
                            residual,     column_density, terrain, work,    correction};
    const OneMode<Lane<Real>> lanes{};
    for (int index = 0; index < sizes->operations; ++index) {
      const Operation o = operations[index];
      for (int row = 0; row < o.rows; ++row)
        for (int mode = 0; mode < cycle.modes; ++mode)
          cycle.finish(o, row, mode, lanes, cycle.product(o, row, mode, lanes, 0, 1));
    }
  }
};

}  // namespace gcr
}  // namespace taskrun
