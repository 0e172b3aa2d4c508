// The mesh pattern on a CPU: node after node, with SIMD across the levels. Only for files compiled
// once per instruction set.
#pragma once

#include "devices/cpu/partial_simd.hpp"
#include "devices/patterns/lane.hpp"
#include "devices/patterns/mesh_runners.hpp"

namespace taskrun::mesh {

// A register of levels. One that is not inner touches a lid, or reaches past it.
template <class RealType, bool is_inner>
struct SimdCell : Place<RealType> {
  using Real = RealType;
  using V = Lanes<Real>;

  [[nodiscard]] TASKRUN_INLINE V height_in_levels() const {
    return simd::counting_from<Real>(this->level);
  }
  [[nodiscard]] TASKRUN_INLINE auto exists() const { return lies_below(this->levels()); }
  [[nodiscard]] TASKRUN_INLINE auto has_above() const { return lies_below(this->levels() - 1); }
  [[nodiscard]] TASKRUN_INLINE auto has_below() const {
    if constexpr (is_inner) return true;
    else return exists() & (height_in_levels() > 0);
  }
  [[nodiscard]] TASKRUN_INLINE V thinness() const {
    if constexpr (is_inner) return 1;
    else return select(has_above() & has_below(), V(1), V(2));
  }
  [[nodiscard]] TASKRUN_INLINE V thickness() const { return 1.5 - 0.5 * thinness(); }
  [[nodiscard]] TASKRUN_INLINE V profile(std::int64_t first) const {
    return load(exists(), this->sweep.table + first + this->level);
  }

  [[nodiscard]] TASKRUN_INLINE V get(int port, int slice = 0) const {
    return load(exists(), this->address(port, slice));
  }
  [[nodiscard]] TASKRUN_INLINE V shifted(int port, int by) const {
    return load(exists(), this->address(port, 0) + by);
  }
  [[nodiscard]] TASKRUN_INLINE V across(int face, int port, int slice = 0) const {
    const Real* const at = this->address(port, slice, is_vertical(face) ? up : face);
    if (!is_vertical(face)) return load(exists(), at);
    const auto is_there = face == up ? has_above() : has_below();
    const V beyond = load(is_there, face == up ? at + 1 : at - 1);
    if constexpr (is_inner) return beyond;
    else return select(is_there, beyond, get(port, slice));
  }
  [[nodiscard]] TASKRUN_INLINE V outflow(int face, int port) const {
    if (face < own_faces) return get(port, face);
    if (face == down) return -load(has_below(), this->address(port, up) - 1);
    return -load(exists(), this->address_of_other_face(port, face));
  }
  TASKRUN_INLINE void set(int port, int slice, V value) const {
    simd::store_first(is_inner ? V::half : this->levels() - this->level, this->address(port, slice),
                      value);
  }

 private:
  [[nodiscard]] TASKRUN_INLINE auto lies_below([[maybe_unused]] int level) const {
    if constexpr (is_inner) return true;
    else return height_in_levels() < level;
  }
  static TASKRUN_INLINE V load(bool, const Real* from) {
    return simd::doubled(V::Batch::load_unaligned(from));
  }
  static TASKRUN_INLINE V load(typename V::Mask mask, const Real* from) {
    return simd::load_where(mask, from);
  }
};

template <class Body, class Real>
TASKRUN_INLINE void sweep_levels(const Sweep<Real>& sweep, const Links& links, int copy) {
  using V = Lanes<Real>;
  V folded[fold_slots<Body>];
  for (V& one : folded) one = 0;
  const auto visit = [&](const auto& cell) __attribute__((always_inline)) {
    V own[fold_slots<Body>];
    compute<Body>(cell, own);
    for (int index = 0; index < Body::folds; ++index)
      folded[index] = fold<Body>(folded[index], where(cell.exists(), own[index]));
  };
  const int levels = sweep.sizes.levels;
  for (int level = 0; level < levels;) {
    visit(SimdCell<Real, false>{{sweep, links, copy, level}});
    for (level += V::half; level + V::half < levels; level += V::half)
      visit(SimdCell<Real, true>{{sweep, links, copy, level}});
  }
  for (int index = 0; index < Body::folds; ++index) {
    Real lanes[V::half];
    typename V::Batch(folded[index].low).store_unaligned(lanes);
    for (int half = V::half / 2; half > 0; half /= 2)
      for (int lane = 0; lane < half; ++lane)
        lanes[lane] = fold<Body>(Lane<Real>(lanes[lane]), Lane<Real>(lanes[lane + half])).value;
    Place<Real>{sweep, links, copy, 0}.of_node(Body::ports - 1, index) = lanes[0];
  }
}

template <Isa isa, class Body, class Real>
void sweep_on_cpu(const Sweep<Real>& shared, const Piece& piece, Stream) {
  const Sweep<Real> sweep = shared;  // no store can change a copy
  if constexpr (std::is_base_of_v<OnTotals, Body>) {
    run_totals<Body, Lane<Real>>(sweep);
  } else {
    for (std::int64_t node = piece.nodes.first, end = piece.nodes.end; node < end; ++node) {
      const Links links = sweep.links[node];
      for (int copy = 0; copy < sweep.sizes.copies; ++copy) {
        if constexpr (std::is_base_of_v<OnColumns, Body>)
          Body::along(sweep.constants, Cell<Lane<Real>>(sweep, links, copy, 0));
        else
          sweep_levels<Body>(sweep, links, copy);
      }
    }
  }
}

}  // namespace taskrun::mesh

#define TASKRUN_MESH_ON_CPU(...)                                                              \
  template void mesh::sweep_on_cpu<Isa::TASKRUN_ISA, __VA_ARGS__>(const mesh::Sweep<float>&,  \
                                                                  const mesh::Piece&, Stream); \
  template void mesh::sweep_on_cpu<Isa::TASKRUN_ISA, __VA_ARGS__>(const mesh::Sweep<double>&, \
                                                                  const mesh::Piece&, Stream)
