#include "codelets/spectral/bodies.hpp"
#include "codelets/spectral/legendre_simd.hpp"
#include "codelets/spectral/lines_simd.hpp"
#include "devices/cpu/rows_simd.hpp"

namespace taskrun {

TASKRUN_SPECTRAL_BODIES(TASKRUN_ROWS_ON_CPU);

namespace spectral {

template void transform_lines_on_cpu<Isa::TASKRUN_ISA>(const LineWork<float>&);
template void transform_lines_on_cpu<Isa::TASKRUN_ISA>(const LineWork<double>&);
template void transform_order_on_cpu<Isa::TASKRUN_ISA>(const LegendreWork<float>&);
template void transform_order_on_cpu<Isa::TASKRUN_ISA>(const LegendreWork<double>&);

}  // namespace spectral
}  // namespace taskrun
