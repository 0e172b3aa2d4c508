// Each device's runner of the mesh pattern is instantiated beside the codelet, by that device's
// compiler.
#pragma once

#include "devices/cpu/isa.hpp"
#include "devices/kernel.hpp"
#include "devices/patterns/mesh.hpp"

namespace taskrun::mesh {

struct Piece {
  BlockRange nodes;
  // Only for a GPU: a run of its links in their order of patches, which has all those nodes; and
  // room for the totals of chunks, after a zeroed counter.
  const Links* patches = nullptr;
  BlockRange slots{};
  double* chunks = nullptr;
};

constexpr int nodes_in_a_chunk = 2048;

template <class Real>
using Runner = void (*)(const Sweep<Real>&, const Piece&, Stream);

template <Isa isa, class Body, class Real>
void sweep_on_cpu(const Sweep<Real>& sweep, const Piece& piece, Stream);

template <class Body, class Real>
void sweep_on_cuda(const Sweep<Real>& sweep, const Piece& piece, Stream stream);

}  // namespace taskrun::mesh
