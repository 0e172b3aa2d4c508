#include "devices/cpu/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <memory>
#include <span>

#include "devices/cpu/isa.hpp"
#include "graphs/error.hpp"

namespace taskrun {
namespace {

// Assumed figures for one core of a current server, until a calibration replaces them.
constexpr double core_hertz = 2.8e9;
constexpr double core_bandwidth = 12e9;
constexpr double node_bandwidth = 120e9;
constexpr double core_busy_watts = 6;
constexpr double core_idle_watts = 1.5;
constexpr double call_seconds = 4e-9;
constexpr std::int64_t usual_cache_bytes = 16 << 20;

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap empty_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

hwloc_topology_t topology() {
  static hwloc_topology* const loaded = [] {
    hwloc_topology_t made = nullptr;
    // Some of hwloc's probes would move the thread to each CPU in turn, also outside its mask.
    if (hwloc_topology_init(&made) != 0 ||
        hwloc_topology_set_flags(made, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) != 0 ||
        hwloc_topology_load(made) != 0)
      throw RunError("hwloc cannot read this machine's topology");
    return made;
  }();
  return loaded;
}

std::string list_of(hwloc_const_bitmap_t set) {
  std::string text(hwloc_bitmap_list_snprintf(nullptr, 0, set), ' ');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, set);
  return text;
}

Bitmap cpus_named(const std::string& list) {
  Bitmap set = empty_bitmap();
  const hwloc_const_cpuset_t all = hwloc_topology_get_allowed_cpuset(topology());
  const bool is_plain = list.find_first_not_of("0123456789-, ") == std::string::npos;
  if (list.empty())
    hwloc_get_cpubind(topology(), set.get(), HWLOC_CPUBIND_THREAD);
  else if (strcasecmp(list.c_str(), "all") == 0)
    hwloc_bitmap_copy(set.get(), all);
  else if (!is_plain || hwloc_bitmap_list_sscanf(set.get(), list.c_str()) != 0 ||
           hwloc_bitmap_iszero(set.get()) != 0 || hwloc_bitmap_isincluded(set.get(), all) == 0)
    throw InputError("--cpus {}: write 'all', or some of {}", list, list_of(all));
  return set;
}

// First threads of all cores, then second ones, so that a few threads get a core each.
std::vector<hwloc_obj_t> cpus_in(hwloc_const_bitmap_t set) {
  std::vector<hwloc_obj_t> cpus;
  for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_inside_cpuset_by_type(
                                       topology(), set, HWLOC_OBJ_PU, cpu)) != nullptr;)
    cpus.push_back(cpu);
  std::stable_sort(cpus.begin(), cpus.end(),
                   [](hwloc_obj_t a, hwloc_obj_t b) { return a->sibling_rank < b->sibling_rank; });
  return cpus;
}

void describe(DeviceInfo& device, hwloc_obj_t cpu) {
  device.model = "CPU";
  device.cache_bytes = usual_cache_bytes;
  for (hwloc_obj_t above = cpu; above != nullptr; above = above->parent) {
    if (const char* model = hwloc_obj_get_info_by_name(above, "CPUModel")) device.model = model;
    if (hwloc_obj_type_is_dcache(above->type) != 0)
      device.cache_bytes = static_cast<std::int64_t>(above->attr->cache.size);
  }
  const double threads = device.threads;
  const double flops_per_cycle = best_isa() == Isa::avx512 ? 32 : best_isa() == Isa::avx2 ? 16 : 4;
  device.flops = threads * core_hertz * flops_per_cycle;
  device.bandwidth = std::min(threads * core_bandwidth, node_bandwidth);
  device.launch_seconds = call_seconds;
  device.saturation = threads;
  device.spare_cores = static_cast<int>(device.cpus.size()) - device.threads;
  device.idle_watts = static_cast<double>(device.cpus.size()) * core_idle_watts;
  device.busy_watts = device.idle_watts + threads * (core_busy_watts - core_idle_watts);
}

std::int64_t control_group_limit() {
  std::int64_t limit = std::numeric_limits<std::int64_t>::max();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_version_2 = line.starts_with("0::/");
    if (!is_version_2 && line.find(":memory:/") == std::string::npos) continue;
    const std::filesystem::path top = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find(":/") + 2);;
         group = group.parent_path()) {
      std::ifstream file(top / group / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"));
      if (std::int64_t bytes = 0; file >> bytes) limit = std::min(limit, bytes);
      if (group.empty()) break;
    }
  }
  return limit;
}

}  // namespace

int cpus_of_machine() { return hwloc_bitmap_weight(hwloc_topology_get_allowed_cpuset(topology())); }

std::string part_of_cpus(const std::string& list, int index, int count) {
  const Bitmap all = cpus_named(list);
  std::vector<hwloc_obj_t> cpus = cpus_in(all.get());
  if (std::ssize(cpus) < count) return list_of(all.get());
  std::ranges::sort(cpus, {}, &hwloc_obj::logical_index);
  const Bitmap part = empty_bitmap();
  for (size_t at = cpus.size() * index / count; at < cpus.size() * (index + 1) / count; ++at)
    hwloc_bitmap_set(part.get(), cpus[at]->os_index);
  return list_of(part.get());
}

std::vector<DeviceInfo> detect_cpus(int threads, const std::string& list) {
  const Bitmap allowed = cpus_named(list);
  const std::vector<hwloc_obj_t> cpus = cpus_in(allowed.get());
  const size_t taken = threads > 0 ? std::min<size_t>(threads, cpus.size()) : cpus.size();

  std::vector<DeviceInfo> devices;
  for (size_t i = 0; i < cpus.size(); ++i) {
    const int node = hwloc_bitmap_first(cpus[i]->nodeset);
    auto device = std::find_if(devices.begin(), devices.end(),
                               [node](const DeviceInfo& known) { return known.ordinal == node; });
    if (device == devices.end() && i >= taken) continue;
    if (device == devices.end())
      device = devices.insert(
          device, {.name = fmt::format("cpu{}", devices.size()), .ordinal = node, .threads = 0});
    device->cpus.push_back(static_cast<int>(cpus[i]->os_index));
    device->threads += i < taken ? 1 : 0;
  }
  for (DeviceInfo& device : devices)
    describe(device, hwloc_get_pu_obj_by_os_index(topology(), device.cpus.front()));
  return devices;
}

std::int64_t available_host_bytes() {
  std::int64_t kilobytes = 0;
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;)
    if (word == "MemAvailable:") info >> kilobytes;
  return std::min(kilobytes * 1024, control_group_limit());
}

// Threads that wake together share a core for milliseconds, unless each has its own. But with many
// cores to spare, other processes may be using any of them.
void bind_thread(const DeviceInfo& device, int thread) {
  const auto cores = static_cast<int>(device.cpus.size());
  const bool has_own_core = thread < cores && 8 * device.threads >= 7 * cores;
  bind_thread(has_own_core ? std::span(&device.cpus[thread], 1) : std::span(device.cpus));
}

void bind_thread(std::span<const int> cpus) {
  thread_local std::vector<int> bound_to;
  if (std::equal(cpus.begin(), cpus.end(), bound_to.begin(), bound_to.end())) return;
  bound_to.assign(cpus.begin(), cpus.end());
  const Bitmap set = empty_bitmap();
  for (const int cpu : cpus) hwloc_bitmap_set(set.get(), cpu);
  hwloc_set_cpubind(topology(), set.get(), HWLOC_CPUBIND_THREAD);
}

void keep_memory_on_node(const DeviceInfo& device, void* memory, size_t bytes) {
  const Bitmap node = empty_bitmap();
  hwloc_bitmap_set(node.get(), device.ordinal);
  hwloc_set_area_membind(topology(), memory, bytes, node.get(), HWLOC_MEMBIND_BIND,
                         HWLOC_MEMBIND_BYNODESET);
}

}  // namespace taskrun
