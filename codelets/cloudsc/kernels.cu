// CLOUDSC on a GPU.
#include "codelets/cloudsc/bodies.hpp"
#include "devices/cuda/columns.cuh"

TASKRUN_COLUMNS_ON_CUDA(taskrun::cloudsc::Scheme);
TASKRUN_COLUMNS_ON_CUDA(taskrun::cloudsc::Budget);
TASKRUN_COLUMNS_ON_CUDA(taskrun::cloudsc::Fused);
