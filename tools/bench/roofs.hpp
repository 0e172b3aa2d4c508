// The hardware's limits, measured with the system's own copies.
#pragma once

#include <cstdint>

#include "graphs/platform.hpp"

namespace taskrun {

// Of a copy far larger than the caches, counting what is read and what is written. Bytes per
// second.
double measure_bandwidth(const DeviceInfo& device);

// One copy each way between pinned host memory and a GPU, both at once.
double two_way_copy_seconds(const DeviceInfo& gpu, std::int64_t bytes_in, std::int64_t bytes_out);

}  // namespace taskrun
