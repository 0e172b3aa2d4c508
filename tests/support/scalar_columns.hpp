// The columns pattern one column at a time, in plain memory, with the standard library's functions.
#pragma once

#include "devices/patterns/columns.hpp"
#include "devices/patterns/lane.hpp"

namespace taskrun::test {

template <class Real>
struct PlainMemory {
  using Number = Lane<Real>;
  using Index = int;

  Number load(const Real* from) const { return *from; }
  Number load_and_fetch_ahead(const Real* from) const { return *from; }
  Number load_integers(const std::int32_t* from) const { return *from; }
  void store(Real* to, Number value) const { *to = value.value; }
};

template <class Body, class Real>
void sweep_one_by_one(const ColumnSweep<Body, Real>& sweep) {
  for (int column = 0; column < sweep.columns; ++column)
    sweep_column(sweep, PlainMemory<Real>{}, column / sweep.block_width,
                 column % sweep.block_width);
}

}  // namespace taskrun::test
