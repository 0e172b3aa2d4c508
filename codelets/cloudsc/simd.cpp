// CLOUDSC on a CPU. Compiled once for each instruction set.
#include "codelets/cloudsc/bodies.hpp"
#include "devices/cpu/columns_simd.hpp"

namespace taskrun {

TASKRUN_COLUMNS_ON_CPU(cloudsc::Scheme);
TASKRUN_COLUMNS_ON_CPU(cloudsc::Budget);
TASKRUN_COLUMNS_ON_CPU(cloudsc::Fused);

}  // namespace taskrun
