// What exported kernels add to the patterns: Vitis's streams, and arrays of fixed sizes.
#pragma once

#include <ap_axi_sdata.h>
#include <hls_stream.h>

#include "devices/fpga/chip/columns.hpp"
#include "devices/fpga/chip/mesh.hpp"
#include "devices/fpga/chip/movers.hpp"
#include "devices/fpga/chip/profiles.hpp"
#include "devices/fpga/chip/stencil.hpp"

namespace taskrun {
namespace chip {

using Packet = ap_axiu<8 * word_bytes, 0, 0, 0>;

TASKRUN_INLINE void send(hls::stream<Packet>& link, const Word& word) {
  Packet packet;
  for (int part = 0; part < word_bytes / 8; ++part)
    packet.data.range(64 * part + 63, 64 * part) = word.part[part];
  packet.keep = -1;
  packet.last = 0;
  link.write(packet);
}

TASKRUN_INLINE Word receive(hls::stream<Packet>& link) {
  Packet packet = link.read();
  Word word;
  for (int part = 0; part < word_bytes / 8; ++part)
    word.part[part] = packet.data.range(64 * part + 63, 64 * part).to_uint64();
  return word;
}

template <class T, int size>
struct FixedArray {
  T values[size > 0 ? size : 1];

  TASKRUN_INLINE void fit(int) {}
  TASKRUN_INLINE T& operator[](int index) { return values[index]; }
};

template <int span, int store, int places, int cycles>
struct FixedSite {
  template <class T>
  using ByColumn = FixedArray<T, span>;
  template <class T>
  using Store = FixedArray<T, store>;

  static constexpr int latency = cycles;
  static constexpr int at_most(int) { return places / 2 + 1; }
};

}  // namespace chip
}  // namespace taskrun
