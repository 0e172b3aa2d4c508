#include "tools/bench/roofs.hpp"

#include <array>
#include <cstring>

#include "devices/cpu/cpu_device.hpp"
#include "devices/cpu/topology.hpp"
#include "tools/bench/cases.hpp"

#ifdef TASKRUN_CUDA
#include "devices/cuda/check.hpp"
#endif

namespace taskrun {
namespace {

struct Copy {
  void* to;
  const void* from;
  std::int64_t bytes;
};

// Each on a stream of its own.
double cuda_copy_seconds([[maybe_unused]] const std::vector<Copy>& copies) {
#ifdef TASKRUN_CUDA
  std::vector<cudaStream_t> streams(copies.size());
  for (cudaStream_t& stream : streams) check_cuda(cudaStreamCreate(&stream), "to make a stream");
  const double seconds = median_seconds(5, [&] {
    for (size_t i = 0; i < copies.size(); ++i)
      check_cuda(cudaMemcpyAsync(copies[i].to, copies[i].from, copies[i].bytes, cudaMemcpyDefault,
                                 streams[i]),
                 "to start a copy");
    check_cuda(cudaDeviceSynchronize(), "in a copy");
  });
  std::for_each(streams.begin(), streams.end(), cudaStreamDestroy);
  return seconds;
#else
  throw InputError("this taskrun was built without CUDA");
#endif
}

Memory filled_host_memory(CpuDevice& cpu, std::int64_t bytes) {
  Memory memory = cpu.allocate(bytes);
  cpu.parallel_for(
      bytes, [&](auto first, auto end) { std::memset(memory.get() + first, 1, end - first); });
  return memory;
}

double cpu_bandwidth(const DeviceInfo& info) {
  // In pieces this large, memcpy writes past the cache.
  const std::int64_t piece = std::max<std::int64_t>(256 << 20, info.cache_bytes);
  const std::int64_t bytes = piece * info.threads;
  CpuDevice cpu(info);
  const Memory from = filled_host_memory(cpu, bytes);
  const Memory to = filled_host_memory(cpu, bytes);
  const double seconds = median_seconds(5, [&] {
    cpu.parallel_for(info.threads, [&](auto first, auto end) {
      std::memcpy(to.get() + first * piece, from.get() + first * piece, (end - first) * piece);
    });
  });
  return 2 * static_cast<double>(bytes) / seconds;
}

}  // namespace

double measure_bandwidth(const DeviceInfo& device) {
  if (device.kind == DeviceKind::cpu) return cpu_bandwidth(device);
  const std::int64_t bytes = std::min(std::int64_t{4} << 30, device.memory_bytes / 4);
  const std::unique_ptr<Device> gpu = open_device(device);
  const Memory from = gpu->allocate(bytes);
  const Memory to = gpu->allocate(bytes);
  return 2 * static_cast<double>(bytes) / cuda_copy_seconds({{to.get(), from.get(), bytes}});
}

double two_way_copy_seconds(const DeviceInfo& gpu, std::int64_t bytes_in, std::int64_t bytes_out) {
  CpuDevice cpu(detect_cpus(0).front());
  const std::unique_ptr<Device> device = open_device(gpu);
  const Memory host = filled_host_memory(cpu, bytes_in + bytes_out);
  const Memory card = device->allocate(bytes_in + bytes_out);
  const std::shared_ptr<void> pinning = device->pin(host.get(), bytes_in + bytes_out);
  return cuda_copy_seconds({{card.get(), host.get(), bytes_in},
                            {host.get() + bytes_in, card.get() + bytes_in, bytes_out}});
}

}  // namespace taskrun
