// The advection on a CPU. Compiled once for each instruction set.
#include "codelets/advection/bodies.hpp"
#include "devices/cpu/stencil_simd.hpp"

namespace taskrun {

TASKRUN_STENCIL_ON_CPU(advection::Momentum);
TASKRUN_STENCIL_ON_CPU(advection::Scalar);

}  // namespace taskrun
