// CLOUDSC on a GPU.
#include "codelets/cloudsc/bodies.hpp"
#include "devices/cuda/columns.cuh"

namespace taskrun {

TASKRUN_COLUMNS_ON_CUDA(cloudsc::Scheme);
TASKRUN_COLUMNS_ON_CUDA(cloudsc::Budget);
TASKRUN_COLUMNS_ON_CUDA(cloudsc::Fused);

}  // namespace taskrun
