// The cores of one NUMA node, as a oneTBB arena.
#pragma once

#include <functional>

#include "devices/device.hpp"

namespace taskrun {

class CpuDevice : public Device {
 public:
  explicit CpuDevice(DeviceInfo info);
  ~CpuDevice() override;

  // Zeroed, in huge pages, and not yet backed by memory.
  Memory allocate(std::int64_t bytes) override;
  void copy_to_host(void* host, const void* device, size_t bytes, Stream stream) override;
  void copy_from_host(void* device, const void* host, size_t bytes, Stream stream) override;
  std::unique_ptr<Replay> record(std::span<const BoundTask> tasks) override;
  [[nodiscard]] int thread() const override;
  void share_out(std::int64_t groups, std::int64_t pieces,
                 const std::function<void(Piece)>& work) override;

  // Calls body(first, end) on parts of [0, count) from all threads, the calling one included.
  void parallel_for(std::int64_t count,
                    const std::function<void(std::int64_t, std::int64_t)>& body);

  // A host's thread then calls, and stays on whichever core it is.
  void serve_a_host() { serves_a_host_ = true; }

 private:
  class Arena;
  std::unique_ptr<Arena> arena_;
  bool serves_a_host_ = false;
};

}  // namespace taskrun
