#include "codelets/structured/bodies.hpp"
#include "codelets/structured/component.hpp"
#include "devices/cuda/rows.cuh"
#include "devices/cuda/stencil.cuh"

namespace taskrun {

TASKRUN_STENCIL_ON_CUDA(structured::Update<2>);
TASKRUN_STENCIL_ON_CUDA(structured::Antidiffusive<2>);
TASKRUN_STENCIL_ON_CUDA(structured::Limiter<2>);
TASKRUN_STENCIL_ON_CUDA(structured::LimitedUpdate<2>);
TASKRUN_STENCIL_ON_CUDA(structured::Limit<2>);
TASKRUN_STENCIL_ON_CUDA(structured::Outflow<2>);
TASKRUN_STENCIL_ON_CUDA(structured::Deficit);
TASKRUN_STENCIL_ON_CUDA(structured::Update<3>);
TASKRUN_STENCIL_ON_CUDA(structured::Antidiffusive<3>);
TASKRUN_STENCIL_ON_CUDA(structured::Limiter<3>);
TASKRUN_STENCIL_ON_CUDA(structured::LimitedUpdate<3>);
TASKRUN_STENCIL_ON_CUDA(structured::Limit<3>);
TASKRUN_STENCIL_ON_CUDA(structured::Outflow<3>);
TASKRUN_ROWS_ON_CUDA(structured::Component);

}  // namespace taskrun
