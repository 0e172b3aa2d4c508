// A stand-in for the little that kernels use of Vitis's header: ranges of 64 bits.
#pragma once

#include <cstdint>

template <int bits, int, int, int>
struct ap_axiu {
  struct Range {
    std::uint64_t& part;

    void operator=(std::uint64_t value) { part = value; }
    std::uint64_t to_uint64() const { return part; }
  };
  struct Data {
    std::uint64_t parts[bits / 64];

    Range range(int, int low) { return {parts[low / 64]}; }
  };

  Data data;
  int keep, last;
};
