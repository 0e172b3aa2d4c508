// A multigrid cycle, as a list of operations on vectors that are [row][mode]. Each vertical mode
// has its own problem (A + shift) x = b in the plane, and all share the matrices. It is HLS source
// too.
#pragma once

#include "codelets/mesh/bodies.hpp"
#include "devices/fpga/chip/word.hpp"
#include "devices/patterns/lane.hpp"

namespace taskrun {
namespace gcr {

// A vector that starts at a row of one of the task's ports.
struct Slot {
  int port = -1;  // -1: the operation does without it
  int row = 0;
};

// y = z + weight (b - A x) / (divisor + shift), with the parts that it has. A `store` multiplies
// that by `diagonal`. With a `load`, y = b `diagonal` / z, over the thickness of the terrain x.
struct Operation {
  enum Kind { load, store, sparse, shifted };
  static constexpr int none = -1;

  Kind kind;
  int rows;
  Slot x, b, z, y;
  double weight;
  int matrix = none;  // its first entry among the starts of rows
  // Among the columns: where each row lies in b, z and y, rising. Without them, rows are
  // neighbours.
  int places = none;
  int divisor = none, diagonal = none;  // their first entries among the numbers
};

template <class Real>
struct Cycle {
  int modes;
  const std::int64_t* starts;
  const int* columns;
  const Real* entries;
  const Real* numbers;  // the shifts come first
  Real *x, *b, *z, *y;  // of the current operation

  template <class Address>
  inline void aim(const Operation& o, Address* const* ports) {
    const auto at = [&](Slot slot) {
      return slot.port < 0 ? nullptr
                           : static_cast<Real*>(ports[slot.port]) + std::int64_t{slot.row} * modes;
    };
    x = at(o.x);
    b = at(o.b);
    z = at(o.z);
    y = at(o.y);
  }

  TASKRUN_INLINE int place_of(const Operation& o, int row) const {
    return o.places == Operation::none ? row : columns[o.places + row];
  }

  // Of every `stride`th entry of the row, from `offset`. `lanes` loads and stores some modes.
  template <class Lanes, class V = typename Lanes::V>
  TASKRUN_INLINE V product(const Operation& o, int row, int mode, const Lanes& lanes, int offset,
                           int stride) const {
    V even = 0;
    V odd = 0;
    if (o.matrix == Operation::none) return even;
    const auto term = [&](std::int64_t at) TASKRUN_INLINE_LAMBDA {
      return lanes.load(x + mode + std::int64_t{columns[at]} * modes) * entries[at];
    };
    const std::int64_t end = starts[o.matrix + row + 1];
    std::int64_t at = starts[o.matrix + row] + offset;
    for (; at + stride < end; at += std::int64_t{2} * stride) {
      even += term(at);
      odd += term(at + stride);
    }
    if (at < end) even += term(at);
    return even + odd;
  }

  template <class Lanes, class V>
  TASKRUN_INLINE void finish(const Operation& o, int row, int mode, const Lanes& lanes,
                             V sum) const {
    const int place = place_of(o, row);
    const std::int64_t own = std::int64_t{place} * modes + mode;
    const auto vector = [&](const Real* values) TASKRUN_INLINE_LAMBDA {
      return values == nullptr ? V(0) : lanes.load(values + own);
    };
    if (o.kind == Operation::load)
      return lanes.store(y + own, vector(b) / vector(z) *
                                      (numbers[o.diagonal + row] *
                                       x[4 * std::int64_t{place} + mesh::per_jacobian]));
    const V shift = lanes.load(numbers + mode);
    if (o.kind == Operation::shifted) sum += shift * vector(x);
    V weight = o.weight;
    if (o.divisor != Operation::none) {
      const V divisor = shift + numbers[o.divisor + row];
      weight = where(divisor > 0, weight / divisor);
    }
    const V value = vector(z) + weight * (vector(b) - sum);
    lanes.store(y + own, o.kind == Operation::store ? value * numbers[o.diagonal + row] : value);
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

template <class Real, bool is_whole>
struct CycleOnChip {
  template <class Site, class... Ports>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch& launch, const CycleSizes* sizes,
                                 const Operation* operations, const std::int64_t* starts,
                                 const int* columns, const Real* entries, const Real* numbers,
                                 Ports*... each_port) {
    Real* const ports[] = {each_port...};
    Cycle<Real> cycle{sizes->modes, starts, columns, entries, numbers, {}, {}, {}, {}};
    const OneMode<Lane<Real>> lanes{};
    for (int index = 0; index < sizes->operations; ++index) {
      const Operation o = operations[index];
      cycle.aim(o, ports);
      for (int row = 0; row < o.rows; ++row) {
        const int node = cycle.place_of(o, row);
        if (!is_whole && (node < launch.first_block || node >= launch.end_block)) continue;
        for (int mode = 0; mode < cycle.modes; ++mode)
          cycle.finish(o, row, mode, lanes, cycle.product(o, row, mode, lanes, 0, 1));
      }
    }
  }
};

}  // namespace gcr
}  // namespace taskrun
