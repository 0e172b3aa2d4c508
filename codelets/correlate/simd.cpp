#include "codelets/correlate/bodies.hpp"
#include "devices/cpu/rows_simd.hpp"

namespace taskrun {

TASKRUN_CORRELATE_BODIES(TASKRUN_ROWS_ON_CPU);

namespace correlate {

template <Isa isa, class Real>
void sum_rows_on_cpu(const DirectSums<Real>& shared, std::int64_t field, BlockRange image_rows) {
  constexpr int lanes = 256 / sizeof(Real);
  const DirectSums<Real> body = shared;
  for (auto y = static_cast<int>(image_rows.first); y < image_rows.end; ++y)
    for (int x = 0; x < body.window.nx; x += lanes) body.template sum<lanes>(field, y, x);
}

template void sum_rows_on_cpu<Isa::TASKRUN_ISA>(const DirectSums<float>&, std::int64_t, BlockRange);
template void sum_rows_on_cpu<Isa::TASKRUN_ISA>(const DirectSums<double>&, std::int64_t,
                                                BlockRange);

}  // namespace correlate
}  // namespace taskrun
