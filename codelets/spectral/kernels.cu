#include "codelets/spectral/bodies.hpp"
#include "devices/cuda/rows.cuh"

namespace taskrun {

TASKRUN_SPECTRAL_BODIES(TASKRUN_ROWS_ON_CUDA);

}  // namespace taskrun
