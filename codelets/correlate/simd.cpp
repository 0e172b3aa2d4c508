#include "codelets/correlate/bodies.hpp"
#include "devices/cpu/rows_simd.hpp"

namespace taskrun {

TASKRUN_CORRELATE_BODIES(TASKRUN_ROWS_ON_CPU);

namespace correlate {

template <Isa isa, class Real>
void sum_rows_on_cpu(const DirectSums<Real>& shared, std::int64_t field, BlockRange image_rows) {
  constexpr int lanes = 256 / sizeof(Real);
  const DirectSums<Real> body = shared;
  constexpr int edge_lanes = 4;
  const int nx = body.window.nx;
  const int first = body.window.left();
  const int last = first + nx - body.window.width + 1 - lanes;  // start that meets no edge
  for (auto y = static_cast<int>(image_rows.first); y < image_rows.end; ++y) {
    // Edges are slow, so the numbers beside them overlap their neighbours.
    for (int x = 0; x < (last < first ? nx : last + lanes); x += lanes)
      body.template sum<lanes>(field, y,
                               last < first ? x
                               : x < first  ? first
                               : x < last   ? x
                                            : last);
    for (int x = 0; last >= first && x < nx; x += edge_lanes) {
      if (x >= first && x < last + lanes) x = last + lanes;
      if (x < nx) body.template sum<edge_lanes>(field, y, x);
    }
  }
}

template void sum_rows_on_cpu<Isa::TASKRUN_ISA>(const DirectSums<float>&, std::int64_t, BlockRange);
template void sum_rows_on_cpu<Isa::TASKRUN_ISA>(const DirectSums<double>&, std::int64_t,
                                                BlockRange);

}  // namespace correlate
}  // namespace taskrun
