// CLOUDSC on a CPU. Compiled once for each instruction set.
#include "codelets/cloudsc/bodies.hpp"
#include "devices/cpu/columns_simd.hpp"

TASKRUN_COLUMNS_ON_CPU(taskrun::cloudsc::Scheme);
TASKRUN_COLUMNS_ON_CPU(taskrun::cloudsc::Budget);
TASKRUN_COLUMNS_ON_CPU(taskrun::cloudsc::Fused);
