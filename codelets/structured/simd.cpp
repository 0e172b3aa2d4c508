// Compiled once for each instruction set.
#include "codelets/structured/bodies.hpp"
#include "codelets/structured/component.hpp"
#include "devices/cpu/periodic_stencil_simd.hpp"
#include "devices/cpu/rows_simd.hpp"

namespace taskrun {

TASKRUN_STENCIL_ON_CPU(structured::Update<2>);
TASKRUN_STENCIL_ON_CPU(structured::Antidiffusive<2>);
TASKRUN_STENCIL_ON_CPU(structured::Limiter<2>);
TASKRUN_STENCIL_ON_CPU(structured::LimitedUpdate<2>);
TASKRUN_STENCIL_ON_CPU(structured::Limit<2>);
TASKRUN_STENCIL_ON_CPU(structured::Outflow<2>);
TASKRUN_STENCIL_ON_CPU(structured::Deficit);
TASKRUN_STENCIL_ON_CPU(structured::Update<3>);
TASKRUN_STENCIL_ON_CPU(structured::Antidiffusive<3>);
TASKRUN_STENCIL_ON_CPU(structured::Limiter<3>);
TASKRUN_STENCIL_ON_CPU(structured::LimitedUpdate<3>);
TASKRUN_STENCIL_ON_CPU(structured::Limit<3>);
TASKRUN_STENCIL_ON_CPU(structured::Outflow<3>);
TASKRUN_ROWS_ON_CPU(structured::Component);

}  // namespace taskrun
