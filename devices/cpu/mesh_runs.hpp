// Runs of a mesh's nodes, along which every address only advances. Only for files compiled once per
// instruction set.
#pragma once

#include <algorithm>

#include "devices/cpu/isa.hpp"
#include "devices/patterns/mesh.hpp"

namespace taskrun::mesh {

// Of the first node, by port: the columns beyond each face, and those that keep its other faces.
template <class Real, Isa isa = Isa::TASKRUN_ISA>
struct Run {
  // It ends where a window turns over. Out of line, so that the addresses stay in memory.
  [[gnu::noinline]] Run(const Sweep<Real>& sweep, int ports, int node, int copy, int most_nodes) {
    const Links links = sweep.links[node];
    auto length = static_cast<unsigned>(std::min(links.run, most_nodes));
    for (int port = 0; port < ports; ++port) {
      const PortView<Real> view = sweep.ports[port];
      Real* const start = view.data + copy * view.copy_stride;
#pragma omp simd reduction(min : length)
      for (int face = 0; face < faces; ++face) {
        const int other = links.across[face];
        across[port][face] =
            start + std::int64_t{other < view.turn ? other : other - view.window} * view.stride;
        length =
            std::min(length, other < view.turn ? static_cast<unsigned>(view.turn - other) : ~0U);
      }
      if (view.stride < own_faces * sweep.sizes.levels && view.slice_stride == sweep.sizes.levels)
        continue;  // it has no faces
      for (int face = west; face < down; ++face)
        kept[port][face - west] =
            Place<Real>{sweep, links, copy, 0, 0}.column_of_other_face(port, face);
    }
    nodes = static_cast<int>(length);
  }

  int nodes;
  Real* across[most_ports][faces];
  Real* kept[most_ports][up];
};

}  // namespace taskrun::mesh
