// The update on a GPU.
#include "codelets/physics/update.hpp"
#include "devices/cuda/columns.cuh"

namespace taskrun {

TASKRUN_COLUMNS_ON_CUDA(physics::Update);

}  // namespace taskrun
