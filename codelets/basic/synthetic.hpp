// A stand-in for real work: it spends the flops and reads the bytes that it is told to.
#pragma once

#include <cstdint>

#include "devices/cpu/isa.hpp"
#include "devices/kernel.hpp"
#include "devices/patterns/inline.hpp"

namespace taskrun::basic {

constexpr int most_synthetic_inputs = 16;
// Larger than a cache, so that reading it is memory traffic.
constexpr std::int64_t ballast_values = 1 << 24;

// What one launch does. It is the same for every launch over as many blocks.
template <class Real>
struct Synthetic {
  Real value;
  Real input_weight;
  int inputs;
  std::int64_t block_elements;
  std::int64_t elements;  // of all blocks, without a single row's padding
  double multiply_adds_per_block;
  double reads_per_block;
  const double* ballast;  // zeros
  std::int64_t ballast_start;

  // `data` is y, then each x.
  TASKRUN_INLINE void set(void* const* data, std::int64_t index, double waste) const {
    Real sum = 0;
    for (int input = 1; input <= inputs; ++input)
      sum += static_cast<const Real*>(data[input])[index];
    // The waste is never negative, but the compiler cannot know, so it must do the work.
    static_cast<Real*>(data[0])[index] = waste < 0 ? 0 : value + input_weight * sum;
  }
};

// Runs `count` independent chains, so that it reaches the device's peak rate. None may start
// at 2, the fixed point, or the compiler drops it.
template <class Number, int count>
TASKRUN_INLINE void multiply_add(Number (&chains)[count], std::int64_t rounds) {
  for (std::int64_t round = 0; round < rounds; ++round)
    for (Number& chain : chains) chain = chain * Number(0.5) + Number(1);
}

template <Isa isa, class Real>
void synthetic_on_cpu(const Synthetic<Real>& task, void* const* data, BlockRange blocks, Stream);

template <class Real>
void synthetic_on_cuda(const Synthetic<Real>& task, void* const* data, BlockRange blocks,
                       Stream stream);

}  // namespace taskrun::basic
