// The mesh pattern: the links stream in, and each cell gathers straight from memory.
#pragma once

#include "devices/fpga/chip/word.hpp"
#include "devices/patterns/lane.hpp"
#include "devices/patterns/mesh.hpp"

namespace taskrun {
namespace chip {

template <class Body, class Real>
struct Mesh {
  using V = Lane<Real>;
  using Sweep = mesh::Sweep<Real>;

  struct Table {
    mesh::Constants<Real> constants;
    mesh::Sizes sizes;
    int strides[mesh::most_ports], copy_strides[mesh::most_ports];
  };

  template <class Site, class... Ports>
  static TASKRUN_INLINE void run(const Site&, const Launch& launch, const Table* given,
                                 const mesh::Links* links, const mesh::Shape<Real>* shapes,
                                 const Real* own_table, Ports*... each_port) {
    Real* const ports[] = {each_port...};
    const Table table = *given;
    Sweep sweep{table.constants, table.sizes, links, shapes, own_table, {}};
    for (int port = 0; port < Body::ports; ++port)
      sweep.ports[port] = {
          ports[port], table.strides[port], table.copy_strides[port], table.sizes.levels, 0, 0};
    run_nodes(sweep, launch, Body());
  }

 private:
  static TASKRUN_INLINE void run_nodes(const Sweep& sweep, const Launch&, mesh::OnTotals) {
    mesh::run_totals<Body, V>(sweep);
  }

  static TASKRUN_INLINE void run_nodes(const Sweep& sweep, const Launch& launch, mesh::OnColumns) {
    for (std::int64_t node = launch.first_block; node < launch.end_block; ++node) {
      const mesh::Links links = sweep.links[node];
      for (int copy = 0; copy < sweep.sizes.copies; ++copy)
        Body::along(sweep.constants, mesh::Cell<V>(sweep, links, copy, 0));
    }
  }

  static TASKRUN_INLINE void run_nodes(const Sweep& sweep, const Launch& launch, mesh::OnCells) {
    for (std::int64_t node = launch.first_block; node < launch.end_block; ++node) {
      const mesh::Links links = sweep.links[node];
      for (int copy = 0; copy < sweep.sizes.copies; ++copy) run_levels(sweep, links, copy);
    }
  }

  static TASKRUN_INLINE void run_levels(const Sweep& sweep, const mesh::Links& links, int copy) {
    V folded[mesh::fold_slots<Body>] = {};
    for (int level = 0; level < sweep.sizes.levels; ++level) {
      TASKRUN_HLS(PIPELINE)
      V own[mesh::fold_slots<Body>];
      mesh::compute<Body>(mesh::Cell<V>(sweep, links, copy, level), own);
      for (int index = 0; index < Body::folds; ++index)
        folded[index] = mesh::fold<Body>(folded[index], own[index]);
    }
    for (int index = 0; index < Body::folds; ++index)
      mesh::Cell<V>(sweep, links, copy, 0).of_node(Body::ports - 1, index) = folded[index].value;
  }
};

}  // namespace chip
}  // namespace taskrun
