// The update on a CPU. Compiled once for each instruction set.
#include "codelets/physics/update.hpp"
#include "devices/cpu/columns_simd.hpp"

TASKRUN_COLUMNS_ON_CPU(taskrun::physics::Update);
