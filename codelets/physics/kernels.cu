// The update on a GPU.
#include "codelets/physics/update.hpp"
#include "devices/cuda/columns.cuh"

TASKRUN_COLUMNS_ON_CUDA(taskrun::physics::Update);
