// How a CPU's threads share the transforms.
#pragma once

#include "codelets/spectral/cpu_fft.hpp"

namespace taskrun::spectral {

// Working memory for each thread, on pages of its own.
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

// Both stages cut the fields alike, so that a thread finds its own Fourier coefficients again.
// Small groups would repeat too much of the recurrence.
template <class Real>
struct FieldGroups {
  FieldGroups(const Device& cpu, std::int64_t fields) : all(fields) {
    constexpr std::int64_t least = 8;
    const std::int64_t in_a_number = lanes_of<Real>(best_isa()) / quad;
    const std::int64_t wanted =
        std::max(divide_up(fields, fields_in_a_pass),
                 std::min<std::int64_t>(cpu.info().threads, fields / least));
    size = divide_up(divide_up(fields, wanted), in_a_number) * in_a_number;
  }

  [[nodiscard]] std::int64_t count() const { return divide_up(all, size); }
  [[nodiscard]] BlockRange operator[](std::int64_t group) const {
    return {group * size, std::min((group + 1) * size, all)};
  }

  std::int64_t all;
  std::int64_t size;
};

}  // namespace taskrun::spectral
