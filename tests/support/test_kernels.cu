#include "devices/cuda/points.cuh"
#include "tests/support/test_kernels.hpp"

namespace taskrun {

TASKRUN_POINTS_ON_CUDA(test::GatherBody);

}  // namespace taskrun
