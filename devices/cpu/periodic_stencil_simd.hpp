// The stencil pattern on a CPU, for a box that is periodic in z too. Only for files compiled once
// per instruction set.
#pragma once

#include "devices/cpu/partial_simd.hpp"
#include "devices/patterns/stencil_runners.hpp"

namespace taskrun {

// A register of cells. One that is not inner touches an end of its line, or reaches past it.
template <class Body, class Real, bool is_inner>
struct PeriodicCell {
  using V = Lanes<Real>;

  const Real* const (&planes)[Body::inputs][3];
  const std::int64_t (&lines)[3];
  int z, nz;

  [[nodiscard]] TASKRUN_INLINE V get(int input, int dx, int dy, int dz) const {
    const Real* const line = planes[input][dx + 1] + lines[dy + 1];
    if constexpr (is_inner) {
      return simd::doubled(V::Batch::load_unaligned(line + z + dz));
    } else {
      const V places = simd::counting_from<Real>(z + dz);
      const auto is_inside = (places >= 0) & (places < nz);
      const V inside = simd::load_where(is_inside, line + z + dz);
      return dz == 0 ? inside : select(is_inside, inside, V(line[dz < 0 ? nz - 1 : 0]));
    }
  }
};

template <Isa isa, class Body, class Real>
void stencil_on_cpu(const StencilSweep<Body, Real>& shared, StencilPiece piece, Stream) {
  using V = Lanes<Real>;
  const StencilSweep<Body, Real> sweep = shared;
  const Box box = sweep.box;
  const auto start_of = [&](int port, std::int64_t x) {
    const int period = sweep.window[port] > 0 ? sweep.window[port] : box.nx;
    return (x % period + period) % period * box.plane();
  };
  for (std::int64_t x = piece.x.first; x < piece.x.end; ++x) {
    const Real* planes[Body::inputs][3];
    Real* targets[Body::outputs];
    for (int at = 0; at < 3 * Body::inputs; ++at)
      planes[at / 3][at % 3] = sweep.input[at / 3] + start_of(at / 3, x + at % 3 - 1);
    for (int output = 0; output < Body::outputs; ++output)
      targets[output] = sweep.output[output] + start_of(Body::inputs + output, x);
    for (auto y = static_cast<int>(piece.y.first); y < piece.y.end; ++y) {
      const auto line_of = [&](int dy) {
        return std::int64_t{Box::wrapped(y + dy, box.ny)} * box.nz;
      };
      const std::int64_t lines[3] = {line_of(-1), line_of(0), line_of(1)};
      const auto compute = [&](const auto& cell, int count) __attribute__((always_inline)) {
        V out[Body::outputs];
        Body::at(sweep.constants, cell, out);
        for (int output = 0; output < Body::outputs; ++output)
          simd::store_first(count, targets[output] + lines[1] + cell.z, out[output]);
      };
      for (int z = 0; z < box.nz;) {
        compute(PeriodicCell<Body, Real, false>{planes, lines, z, box.nz}, box.nz - z);
        for (z += V::half; z + V::half < box.nz; z += V::half)
          compute(PeriodicCell<Body, Real, true>{planes, lines, z, box.nz}, V::half);
      }
    }
  }
}

}  // namespace taskrun
