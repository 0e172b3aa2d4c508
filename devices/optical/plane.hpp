// Samples across a beam, row by row.
#pragma once

#include <complex>
#include <vector>

namespace taskrun::optical {

template <class Sample>
struct Samples {
  Samples() = default;
  Samples(int columns, int rows)
      : columns(columns), rows(rows), values(static_cast<size_t>(columns) * rows) {}

  Sample& at(int row, int column) { return values[static_cast<size_t>(row) * columns + column]; }
  [[nodiscard]] const Sample& at(int row, int column) const {
    return values[static_cast<size_t>(row) * columns + column];
  }

  int columns = 0;
  int rows = 0;
  std::vector<Sample> values;
};

using Light = std::complex<double>;
using Plane = Samples<Light>;

// A lens leaves the negative frequencies behind the others.
constexpr int frequency_at(int index, int length) {
  return 2 * index < length ? index : index - length;
}

}  // namespace taskrun::optical
