// The columns pattern: a body sweeps independent columns from the top down, one level per call,
// and keeps what passes between levels in an explicit carry. docs/architecture.md has the contract.
//
//   struct Body {
//     static constexpr int fields, slices;
//     template <class Real> struct Constants;
//     template <class V> struct Carry;
//     static void begin(constants, carry, cell);  // at level 0, before its level()
//     static void level(constants, carry, cell);
//     static void end(constants, carry, cell);    // at the last level, after its level()
//   };
//
// This header and every body are C++14 with no heap, recursion, exceptions or virtual calls.
#pragma once

#include <cstdint>

#include "devices/patterns/inline.hpp"

namespace taskrun {

// One launch. Every field is blocked: [block][row][column within the block].
template <class Body, class Real>
struct ColumnSweep {
  typename Body::template Constants<Real> constants;
  void* field[Body::fields];  // each at the first block of the launch; null if absent
  int rows[Body::fields];
  int levels;
  int block_width;
  int blocks;
  int columns;  // what the last block holds beyond these is padding
};

// A body's view of one level of the columns that one number holds. It knows where values lie;
// Memory, which the device supplies, knows how to move them.
template <class Sweep, class Memory, int slices>
class Cell {
 public:
  using Number = typename Memory::Number;
  using Real = typename Number::Real;
  using Index = typename Memory::Index;

  TASKRUN_INLINE Cell(const Sweep& sweep, Memory memory, Index block, Index column, int level)
      : sweep_(sweep),
        memory_(memory),
        level_(level),
        width_(static_cast<Index>(sweep.block_width)),
        slice_(width_ * static_cast<Index>(sweep.levels)),
        column_(block * width_ + column),
        layer_(block * slice_ + static_cast<Index>(level) * width_ + column),
        interface_(layer_ + block * width_),
        sliced_(layer_ + block * slice_ * (slices - 1)) {}

  TASKRUN_INLINE int level() const { return level_; }
  TASKRUN_INLINE bool is_lowest() const { return level_ == sweep_.levels - 1; }

  // Fields with a value per layer, or per slice and layer.
  TASKRUN_INLINE Number layer(int field) const { return stream(field, layer_); }
  TASKRUN_INLINE Number layer(int field, int slice) const { return stream(field, in_slice(slice)); }
  // Zero under the lowest layer.
  TASKRUN_INLINE Number layer_below(int field) const {
    return is_lowest() ? Number(0) : stream(field, layer_ + width_);
  }
  TASKRUN_INLINE void set_layer(int field, Number value) const { store(field, layer_, value); }
  TASKRUN_INLINE void set_layer(int field, int slice, Number value) const {
    store(field, in_slice(slice), value);
  }

  // Fields with a value per interface.
  TASKRUN_INLINE Number upper(int field) const { return memory_.load(at(field, interface_)); }
  TASKRUN_INLINE Number lower(int field) const { return stream(field, interface_ + width_); }
  TASKRUN_INLINE Number surface(int field) const {
    return memory_.load(at(field, interface_ + slice_ - static_cast<Index>(level_) * width_));
  }
  TASKRUN_INLINE void set_upper(int field, Number value) const { store(field, interface_, value); }
  TASKRUN_INLINE void set_lower(int field, Number value) const {
    store(field, interface_ + width_, value);
  }

  // Fields with a value per column.
  TASKRUN_INLINE Number column(int field) const { return memory_.load(at(field, column_)); }
  TASKRUN_INLINE Number integer_column(int field) const {
    return memory_.load_integers(static_cast<const std::int32_t*>(sweep_.field[field]) + column_);
  }
  TASKRUN_INLINE void set_column(int field, Number value) const { store(field, column_, value); }

 private:
  TASKRUN_INLINE Index in_slice(int slice) const {
    return sliced_ + static_cast<Index>(slice) * slice_;
  }
  TASKRUN_INLINE Real* at(int field, Index index) const {
    return static_cast<Real*>(sweep_.field[field]) + index;
  }
  // A body that reads a field at one level mostly reads it at the next, so fetch ahead.
  TASKRUN_INLINE Number stream(int field, Index index) const {
    return memory_.load_and_fetch_ahead(at(field, index));
  }
  TASKRUN_INLINE void store(int field, Index index, Number value) const {
    if (sweep_.field[field] != nullptr) memory_.store(at(field, index), value);
  }

  const Sweep& sweep_;
  Memory memory_;
  int level_;
  Index width_, slice_;
  Index column_, layer_, interface_, sliced_;
};

// Sweeps one column, or the columns of one number, with the carry in registers.
template <class Body, class Real, class Memory>
TASKRUN_INLINE void sweep_column(const ColumnSweep<Body, Real>& sweep, Memory memory,
                                 typename Memory::Index block, typename Memory::Index column) {
  using View = Cell<ColumnSweep<Body, Real>, Memory, Body::slices>;
  typename Body::template Carry<typename Memory::Number> carry;
  Body::begin(sweep.constants, carry, View(sweep, memory, block, column, 0));
  for (int level = 0; level < sweep.levels; ++level)
    Body::level(sweep.constants, carry, View(sweep, memory, block, column, level));
  Body::end(sweep.constants, carry, View(sweep, memory, block, column, sweep.levels - 1));
}

}  // namespace taskrun
