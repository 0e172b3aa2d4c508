// Each device's runner of the mesh pattern is instantiated beside the codelet, by that device's
// compiler.
#pragma once

#include "devices/cpu/isa.hpp"
#include "devices/kernel.hpp"
#include "devices/patterns/mesh.hpp"

namespace taskrun::mesh {

// Memory that a later call will want. A CPU fetches a step of it with each register of levels.
struct Lookahead {
  const std::byte* next = nullptr;
  std::int64_t step = 0;
};

struct Piece {
  BlockRange nodes;
  // Only for a GPU: a run of its links in their order of patches, which has all those nodes; and
  // room for the totals of chunks, after a zeroed counter.
  const Links* patches = nullptr;
  BlockRange slots{};
  double* chunks = nullptr;
  Lookahead ahead{};
};

constexpr int nodes_in_a_chunk = 2048;
constexpr int nodes_in_two_rings = 44;  // around a pole

// For short columns, a CPU can take a run of them as one line of cells, if each port's slices are
// arrays [node][level] of their own with some room around them.
template <class Real>
struct FlatTables {
  const Real* per_area;  // by cell
  // By cell of a run. The first two are negative at a lid.
  const Real *above, *below, *thinness;
};

template <Isa isa, class Body, class Real>
void sweep_flat_on_cpu(const Sweep<Real>& sweep, const FlatTables<Real>& tables, BlockRange nodes);

template <class Real>
using Runner = void (*)(const Sweep<Real>&, const Piece&, Stream);

template <Isa isa, class Body, class Real>
void sweep_on_cpu(const Sweep<Real>& sweep, const Piece& piece, Stream);

template <class Body, class Real>
void sweep_on_cuda(const Sweep<Real>& sweep, const Piece& piece, Stream stream);

}  // namespace taskrun::mesh
