// Profile bodies of the columns pattern: they see whole columns, and visit levels in any order.
// Several workers may share a column. docs/architecture.md has the contract.
//
//   struct Body : ProfileBody {
//     static constexpr int fields;
//     static constexpr int scratch, slots;  // if it has a scratch port: its field, and its size
//     template <class Real> struct Constants;
//     template <class V, class Column> static void run(constants, column);
//   };
//
// This header and every body are C++14 with no heap, recursion, exceptions or virtual calls.
#pragma once

#include "devices/patterns/columns.hpp"

namespace taskrun {

// What a body may override.
struct ProfileBody {
  // It computes in this type, while its fields hold Real.
  template <class Real>
  using Arithmetic = Real;
  static constexpr int scratch = -1;
  static constexpr int slots = 0;
  // On a GPU. It gets `most_workers` where the columns alone would not fill the device.
  static constexpr int workers = 1;
  static constexpr int most_workers = 1;
};

// A body's view of the columns that one number holds. Crew, which the device supplies, moves
// values, and knows the workers.
template <class Body, class Real, class Crew>
class Column {
 public:
  using Number = typename Crew::Number;

  // The scratch of these columns starts at that of the launch's column `scratch_column`.
  TASKRUN_INLINE Column(const ColumnSweep<Body, Real>& sweep, Crew crew, int block, int column,
                        int scratch_column)
      : sweep_(sweep), crew_(crew), block_(block), column_(column) {
    constexpr int field = Body::scratch < 0 ? 0 : Body::scratch;
    if (Body::scratch >= 0)
      scratch_ = reinterpret_cast<Work*>(static_cast<double*>(sweep.field[field]) +
                                         scratch_column * sweep.rows[field]) +
                 crew.lane();
  }

  TASKRUN_INLINE int levels() const { return sweep_.levels; }
  TASKRUN_INLINE int worker() const { return crew_.worker(); }
  TASKRUN_INLINE int workers() const { return crew_.workers(); }
  // Every worker must call it equally often. Each then sees what the others have set.
  TASKRUN_INLINE void meet() const { crew_.meet(); }

  // False for an optional input that is not given, and an output that nobody reads.
  TASKRUN_INLINE bool has(int field) const { return sweep_.field[field] != nullptr; }
  template <class Stored = Real>
  TASKRUN_INLINE Number get(int field, int row = 0) const {
    return crew_.load(at<Stored>(field, row));
  }
  template <class Stored = Real>
  TASKRUN_INLINE void set(int field, int row, Number value) const {
    if (has(field) && crew_.has_column()) crew_.store(at<Stored>(field, row), value);
  }
  TASKRUN_INLINE Number get_double(int field) const { return get<double>(field); }
  TASKRUN_INLINE void set_double(int field, Number value) const { set<double>(field, 0, value); }

  // Scratch has some slots for each interface, and keeps the precision of the arithmetic.
  TASKRUN_INLINE Number recall(int slot, int row) const { return crew_.load(kept(slot, row)); }
  TASKRUN_INLINE void keep(int slot, int row, Number value) const {
    crew_.store(kept(slot, row), value);
  }

 private:
  using Work = typename Number::Real;

  template <class Stored>
  TASKRUN_INLINE Stored* at(int field, int row) const {
    return static_cast<Stored*>(sweep_.field[field]) +
           ((block_ * sweep_.rows[field] + row) * sweep_.block_width + column_);
  }
  TASKRUN_INLINE Work* kept(int slot, int row) const {
    return scratch_ + row * (Body::slots * Crew::lanes) + slot * Crew::lanes;
  }

  const ColumnSweep<Body, Real>& sweep_;
  Crew crew_;
  int block_, column_;
  Work* scratch_ = nullptr;
};

}  // namespace taskrun
