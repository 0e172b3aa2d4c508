#include "codelets/correlate/bodies.hpp"
#include "devices/cuda/rows.cuh"

namespace taskrun {

TASKRUN_CORRELATE_BODIES(TASKRUN_ROWS_ON_CUDA);

}  // namespace taskrun
