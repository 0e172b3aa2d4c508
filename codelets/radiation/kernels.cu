// Radiation on a GPU.
#include "codelets/radiation/bodies.hpp"
#include "devices/cuda/profiles.cuh"

namespace taskrun {

TASKRUN_EACH_RADIATION_BODY(TASKRUN_PROFILES_ON_CUDA);

}  // namespace taskrun
