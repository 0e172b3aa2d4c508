#pragma once

#include <cuda_runtime_api.h>

namespace taskrun {

// Throws RunError unless the call succeeded.
void check_cuda(cudaError_t status, const char* doing);

}  // namespace taskrun
