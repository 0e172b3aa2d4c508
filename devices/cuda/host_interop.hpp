// What a host program's own use of CUDA asks of taskrun. Without CUDA, all memory is the host's.
#pragma once

#include <cstddef>
#include <optional>

#include "devices/kernel.hpp"

namespace taskrun {

// CUDA's number of the GPU whose memory holds this address. It never starts the driver.
std::optional<int> gpu_holding(const void* address);
// The same for the calling thread's context, if it has one.
std::optional<int> current_gpu();

// Between any two memories. Both wait for the stream's earlier work, on that GPU.
void copy_through_gpu(void* to, const void* from, size_t bytes, int ordinal, Stream stream);
void wait_for_stream(int ordinal, Stream stream);

// The default stream, in a form that is not null.
Stream default_stream();

// Gives the calling thread back the CUDA context that it had, or none.
class GpuContextKeeper {
 public:
  GpuContextKeeper();
  ~GpuContextKeeper();
  GpuContextKeeper(const GpuContextKeeper&) = delete;
  GpuContextKeeper& operator=(const GpuContextKeeper&) = delete;

 private:
  [[maybe_unused]] void* context_ = nullptr;
};

}  // namespace taskrun
