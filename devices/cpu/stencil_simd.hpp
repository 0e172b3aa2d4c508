// The stencil pattern on a CPU: SIMD along z, and a tile of y plane after plane. Only for files
// compiled once per instruction set.
#pragma once

#include <algorithm>

#include "devices/cpu/lanes.hpp"
#include "devices/patterns/lane.hpp"
#include "devices/patterns/stencil_runners.hpp"

namespace taskrun {

template <class Body, class Real>
struct SimdCell {
  using V = Lanes<Real>;

  const Real* input[Body::inputs];  // at the cell
  const Real* const* profiles;
  std::int64_t x_offsets[3], y_offsets[3];
  std::ptrdiff_t z;
  V levels;
  Real highest_level;

  [[nodiscard]] TASKRUN_INLINE V get(int index, int dx, int dy, int dz) const {
    return V::load(input[index] +
                   ((dx == 0 ? 0 : x_offsets[dx + 1]) + (dy == 0 ? 0 : y_offsets[dy + 1])) + dz);
  }
  [[nodiscard]] TASKRUN_INLINE V profile(int index) const { return V::load(profiles[index] + z); }
  [[nodiscard]] TASKRUN_INLINE auto has_below() const { return levels + static_cast<int>(z) > 0; }
  [[nodiscard]] TASKRUN_INLINE auto has_above() const {
    return levels + static_cast<int>(z) < highest_level;
  }
};

// Away from both ends of z, where a body's masks fold away.
template <class Body, class Real>
struct InnerCell {
  const SimdCell<Body, Real>& cell;

  [[nodiscard]] TASKRUN_INLINE auto get(int index, int dx, int dy, int dz) const {
    return cell.get(index, dx, dy, dz);
  }
  [[nodiscard]] TASKRUN_INLINE auto profile(int index) const { return cell.profile(index); }
  static constexpr bool has_below() { return true; }
  static constexpr bool has_above() { return true; }
};

template <Isa isa>
struct PlainMemory {
  template <class Real>
  static TASKRUN_INLINE void store(Real* to, Real value) {
    *to = value;
  }
  static TASKRUN_INLINE void fetch_ahead(const void*) {}
};

// One copy, so that a cell's bits do not depend on who calls.
template <Isa isa, class Body, class Real>
[[gnu::noinline]] void march_line(const StencilSweep<Body, Real>& sweep, int y, BlockRange x) {
  for (int z = 0; z < sweep.box.nz; ++z)
    march<Lane<Real>>(sweep, y, z, static_cast<int>(x.first), static_cast<int>(x.end),
                      PlainMemory<isa>());
}

template <Isa isa, class Body, class Real>
void stencil_on_cpu(const StencilSweep<Body, Real>& shared, StencilPiece piece, Stream) {
  using V = Lanes<Real>;
  // With only 16 registers a body would spill, so the compiler drops each number's second half.
  constexpr int step = isa == Isa::avx512 ? V::width : V::half;
  constexpr int line_values = 64 / sizeof(Real);
  const StencilSweep<Body, Real> sweep = shared;
  const Box box = sweep.box;
  if (box.nz < V::width) {
    for (auto y = static_cast<int>(piece.y.first); y < piece.y.end; ++y)
      march_line<isa>(shared, y, piece.x);
    return;
  }
  const bool bypass_cache =
      piece.bypass_cache && box.nz % V::width == 0 &&
      std::all_of(std::begin(sweep.output), std::end(sweep.output), [](const Real* output) {
        return reinterpret_cast<std::uintptr_t>(output) % 64 == 0;
      });
  Real counting[V::width];
  for (int lane = 0; lane < V::width; ++lane) counting[lane] = static_cast<Real>(lane);
  SimdCell<Body, Real> cell{
      {}, sweep.profile, {}, {}, 0, V::load(counting), static_cast<Real>(box.nz - 1)};

  for (auto x = static_cast<int>(piece.x.first); x < piece.x.end; ++x) {
    for (int dx = -1; dx <= 1; ++dx)
      cell.x_offsets[dx + 1] = (Box::wrapped(x + dx, box.nx) - x) * box.plane();
    const std::int64_t ahead = ((x + 2) % box.nx - x) * box.plane();
    for (auto y = static_cast<int>(piece.y.first); y < piece.y.end; ++y) {
      // A number reads one value past its line, and the arrays' first and last lines have none
      // there.
      if ((x < 2 || x >= box.nx - 2) && (y < 2 || y >= box.ny - 2)) {
        march_line<isa>(shared, y, {x, x + 1});
        continue;
      }
      const std::int64_t line = x * box.plane() + std::int64_t{y} * box.nz;
      for (int dy = -1; dy <= 1; ++dy)
        cell.y_offsets[dy + 1] = (Box::wrapped(y + dy, box.ny) - y) * box.nz;
      const auto compute = [&](std::ptrdiff_t z, const auto& seen) __attribute__((always_inline)) {
        cell.z = z;
        for (int input = 0; input < Body::inputs; ++input) {
          cell.input[input] = sweep.input[input] + line + cell.z;
          asm("" : "+r"(cell.input[input]));  // or each neighbour gets a pointer, and they spill
          for (int at = 0; at < step; at += line_values)
            __builtin_prefetch(cell.input[input] + ahead + at, 0, 2);
        }
        V out[Body::outputs];
        Body::at(sweep.constants, seen, out);
        for (int output = 0; output < Body::outputs; ++output) {
          Real* const to = sweep.output[output] + line + cell.z;
          if constexpr (const typename V::Batch low(out[output].low); step == V::half)
            bypass_cache ? simd::stream(to, low) : low.store_unaligned(to);
          else
            bypass_cache ? out[output].store_past_cache(to) : out[output].store(to);
        }
      };
      compute(0, cell);
      for (std::ptrdiff_t z = step; z + step < box.nz; z += step)
        compute(z, InnerCell<Body, Real>{cell});
      if (box.nz > step) compute(box.nz - step, cell);
    }
  }
  simd::finish_streaming();
}

}  // namespace taskrun
