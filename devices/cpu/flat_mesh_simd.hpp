// The mesh pattern on a CPU, with SIMD across nodes and levels together. Only for files compiled
// once per instruction set.
#pragma once

#include "devices/cpu/mesh_runs.hpp"
#include "devices/cpu/partial_simd.hpp"
#include "devices/patterns/mesh_runners.hpp"

namespace taskrun::mesh {

// It has only what a transport needs.
template <class RealType>
struct FlatCell {
  using Real = RealType;
  using V = Lanes<Real>;

  const Sweep<Real>& sweep;
  const FlatTables<Real>& tables;
  const Run<Real>& run;
  std::int64_t offset, end;  // in the run

  [[nodiscard]] TASKRUN_INLINE V per_area() const { return load(tables.per_area); }
  [[nodiscard]] TASKRUN_INLINE V thinness() const { return load(tables.thinness); }
  [[nodiscard]] TASKRUN_INLINE V get(int port, int slice = 0) const {
    return load(column(port, slice, up));
  }
  [[nodiscard]] TASKRUN_INLINE V across(int face, int port, int slice = 0) const {
    if (!is_vertical(face)) return load(column(port, slice, face));
    return by_sign(load(face == up ? tables.above : tables.below),
                   load(column(port, slice, up) + (face == up ? 1 : -1)), get(port, slice));
  }
  [[nodiscard]] TASKRUN_INLINE V outflow(int face, int port) const {
    if (face < own_faces) return get(port, face);
    if (face == down) return -by_sign(load(tables.below), load(column(port, up, up) - 1), V(0));
    return -load(run.kept[port][face - west]);
  }
  TASKRUN_INLINE void set(int port, int slice, V value) const {
    const bool has_room = sweep.ports[port].slice_stride > sweep.sizes.levels;
    simd::store_first(has_room ? V::half : static_cast<int>(end - offset),
                      column(port, slice, up) + offset, value);
  }

 private:
  [[nodiscard]] TASKRUN_INLINE Real* column(int port, int slice, int face) const {
    return run.across[port][face] + std::int64_t{slice} * sweep.ports[port].slice_stride;
  }
  [[nodiscard]] TASKRUN_INLINE V load(const Real* from) const {
    return simd::doubled(V::Batch::load_unaligned(from + offset));
  }
};

template <Isa isa, class Body, class Real>
void sweep_flat_on_cpu(const Sweep<Real>& shared, const FlatTables<Real>& given, BlockRange nodes) {
  const Sweep<Real> sweep = shared;  // no store can change a copy
  FlatTables<Real> tables = given;
  const std::int64_t levels = sweep.sizes.levels;
  for (auto node = static_cast<int>(nodes.first); node < nodes.end;) {
    const Run<Real> run(shared, Body::ports, node, 0, static_cast<int>(nodes.end) - node);
    __builtin_prefetch(sweep.links + node + run.nodes);
    tables.per_area = given.per_area + node * levels;
    for (std::int64_t offset = 0, end = run.nodes * levels; offset < end;
         offset += Lanes<Real>::half) {
      asm("" : "+r"(offset));  // or each neighbour gets a pointer to advance
      Body::at(sweep.constants, FlatCell<Real>{sweep, tables, run, offset, end});
    }
    node += run.nodes;
  }
}

}  // namespace taskrun::mesh

#define TASKRUN_FLAT_MESH_ON_CPU(...)                                         \
  template void mesh::sweep_flat_on_cpu<Isa::TASKRUN_ISA, __VA_ARGS__>(       \
      const mesh::Sweep<float>&, const mesh::FlatTables<float>&, BlockRange); \
  template void mesh::sweep_flat_on_cpu<Isa::TASKRUN_ISA, __VA_ARGS__>(       \
      const mesh::Sweep<double>&, const mesh::FlatTables<double>&, BlockRange)
