// Radiation on a CPU. Compiled once for each instruction set.
#include "codelets/radiation/bodies.hpp"
#include "devices/cpu/profiles_simd.hpp"

namespace taskrun {

TASKRUN_EACH_RADIATION_BODY(TASKRUN_PROFILES_ON_CPU);

}  // namespace taskrun
