// The CPUs and memory that this process may use, from hwloc.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "graphs/platform.hpp"

namespace taskrun {

// One device for each NUMA node with CPUs in `list`: such as "0-3,8", or "all", or if it is empty
// the calling thread's affinity mask. `threads`, if above 0, caps their total.
std::vector<DeviceInfo> detect_cpus(int threads, const std::string& list = "");

// One of `count` even parts of those CPUs, in the order of the hardware; all, if there are fewer.
std::string part_of_cpus(const std::string& list, int index, int count);

// That the process could use, whatever its mask.
int cpus_of_machine();

// Free and reclaimable memory, within the control group's limit.
std::int64_t available_host_bytes();

// These are hints. The calling thread is that number among the device's.
void bind_thread(const DeviceInfo& device, int thread);
void bind_thread(std::span<const int> cpus);
void keep_memory_on_node(const DeviceInfo& device, void* memory, size_t bytes);

}  // namespace taskrun
