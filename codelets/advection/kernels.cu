#include "codelets/advection/bodies.hpp"
#include "devices/cuda/stencil.cuh"

namespace taskrun {

TASKRUN_STENCIL_ON_CUDA(advection::Momentum);
TASKRUN_STENCIL_ON_CUDA(advection::Scalar);

}  // namespace taskrun
