#pragma once

#include "devices/device.hpp"

namespace taskrun::spectral {

// Working memory for each of a CPU's threads, on pages of its own.
class ThreadRooms {
 public:
  ThreadRooms() = default;
  ThreadRooms(Device& cpu, std::int64_t bytes)
      : stride_(divide_up(bytes, page) * page),
        memory_(cpu.allocate(stride_ * cpu.info().threads)) {}

  [[nodiscard]] void* of(int thread) const { return memory_.get() + thread * stride_; }

 private:
  static constexpr std::int64_t page = 4096;

  std::int64_t stride_ = 0;
  Memory memory_;
};

}  // namespace taskrun::spectral
