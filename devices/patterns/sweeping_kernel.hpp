// What all kernels of the columns pattern share: cutting a range of blocks into launches.
#pragma once

#include <vector>

#include "devices/kernel.hpp"

namespace taskrun {

// A CPU variant that writes even large outputs through the cache. Some memory systems prefer it.
constexpr std::string_view cached_stores = "cached-stores";

class SweepingKernel : public Kernel {
 public:
  static constexpr size_t most_ports = 128;

  void run(void* const* data, BlockRange blocks, Stream stream) const final;

 protected:
  // On a CPU, each block's columns are whole SIMD numbers, unless the last number may overlap.
  struct Launch {
    void* const* ports;  // each at the first block; null if absent
    int block_width;
    int blocks;
    int columns;
    bool bypass_cache;  // the outputs are aligned, and too large to be found in a cache later
  };

  // The body computes in numbers of `arithmetic_bytes`. With `can_overlap`, its runner ends a
  // block with a number that repeats some columns.
  SweepingKernel(const KernelSetup& setup, std::span<const Port> ports, int arithmetic_bytes,
                 bool can_overlap);

  virtual void launch(const Launch& launch, Stream stream) const = 0;

 private:
  struct Field {
    std::int64_t rows;
    std::int64_t element_bytes;
    std::int64_t block_bytes;
    Access access;
    bool is_scratch;
  };
  class Pack;

  void sweep(void* const* data, BlockRange blocks, std::int64_t columns, Stream stream) const;

  std::vector<Field> fields_;  // by port
  BlockLayout layout_;
  std::int64_t lanes_ = 1;        // columns that go together
  std::int64_t most_blocks_ = 0;  // of a launch, which indexes with 32 bits
  bool overlaps_ = false;
  bool is_large_ = false;
};

}  // namespace taskrun
