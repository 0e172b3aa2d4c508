// The mesh pattern on a CPU: node after node, with SIMD across the levels. Only for files compiled
// once per instruction set.
#pragma once

#include "devices/cpu/mesh_runs.hpp"
#include "devices/cpu/partial_simd.hpp"
#include "devices/patterns/lane.hpp"
#include "devices/patterns/mesh_runners.hpp"

namespace taskrun::mesh {

// Of a register of levels that touches a lid, or reaches past it.
template <class Real>
struct Lids {
  using V = Lanes<Real>;

  TASKRUN_INLINE Lids(int level, int levels) {
    const V own = simd::counting_from<Real>(level);
    exists = own < levels;
    has_above = own < levels - 1;
    has_below = exists & (own > 0);
    thinness = select(has_above & has_below, V(1), V(2));
  }

  typename V::Mask exists, has_above, has_below;
  V thinness;
};

template <class Real>
struct NoLids {
  static constexpr bool exists = true, has_above = true, has_below = true;
  static constexpr Real thinness = 1;
};

// A register at a lid reads on into the next column, unless that might be past an array's end.
enum class Manner { inner, at_a_lid, masked };

// A register of levels.
template <class RealType, Manner manner>
struct SimdCell : Place<RealType> {
  using Real = RealType;
  using V = Lanes<Real>;

  const std::conditional_t<manner == Manner::inner, NoLids<Real>, Lids<Real>>& lids;
  const Run<Real>& run;
  const std::int64_t* offsets;  // by port: of the step and the level

  [[nodiscard]] TASKRUN_INLINE V height_in_levels() const {
    return simd::counting_from<Real>(this->level);
  }
  [[nodiscard]] TASKRUN_INLINE auto exists() const { return lids.exists; }
  [[nodiscard]] TASKRUN_INLINE auto has_above() const { return lids.has_above; }
  [[nodiscard]] TASKRUN_INLINE auto has_below() const { return lids.has_below; }
  [[nodiscard]] TASKRUN_INLINE V thinness() const { return lids.thinness; }
  [[nodiscard]] TASKRUN_INLINE V thickness() const { return 1.5 - 0.5 * thinness(); }
  [[nodiscard]] TASKRUN_INLINE V profile(std::int64_t first) const {
    return load(exists(), this->sweep.table + first + this->level);
  }

  [[nodiscard]] TASKRUN_INLINE V get(int port, int slice = 0) const {
    return load(exists(), address(port, slice));
  }
  [[nodiscard]] TASKRUN_INLINE V shifted(int port, int by) const {
    return load(exists(), address(port, 0) + by);
  }
  [[nodiscard]] TASKRUN_INLINE V across(int face, int port, int slice = 0) const {
    const Real* const at = address(port, slice, is_vertical(face) ? up : face);
    if (!is_vertical(face)) return load(exists(), at);
    const auto is_there = face == up ? has_above() : has_below();
    const V beyond = load(is_there, face == up ? at + 1 : at - 1);
    if constexpr (manner == Manner::inner)
      return beyond;
    else
      return select(is_there, beyond, get(port, slice));
  }
  [[nodiscard]] TASKRUN_INLINE V outflow(int face, int port) const {
    if (face < own_faces) return get(port, face);
    if (face == down) return -where(has_below(), load(has_below(), address(port, up) - 1));
    return -load(exists(), run.kept[port][face - west] + offsets[port]);
  }
  TASKRUN_INLINE void set(int port, int slice, V value) const {
    Real* const to = address(port, slice);
    simd::store_first(
        manner == Manner::inner ? V::half : this->sweep.ports[port].slice_stride - this->level, to,
        value);
  }

 private:
  [[nodiscard]] TASKRUN_INLINE Real* address(int port, int slice, int face = up) const {
    return run.across[port][face] +
           (offsets[port] + std::int64_t{slice} * this->sweep.ports[port].slice_stride);
  }
  template <class Mask>
  static TASKRUN_INLINE V load([[maybe_unused]] Mask mask, const Real* from) {
    if constexpr (manner == Manner::masked)
      return simd::load_where(mask, from);
    else
      return simd::doubled(V::Batch::load_unaligned(from));
  }
};

// `lids` are those of the first register, of one that touches neither lid, and of the last.
template <class Body, Manner outer, class Real>
TASKRUN_INLINE void sweep_column(const Place<Real>& place, const Run<Real>& run,
                                 const Lids<Real> (&lids)[3], Lookahead& ahead) {
  using V = Lanes<Real>;
  V folded[fold_slots<Body>];
  for (V& one : folded) one = 0;
  constexpr int lanes = V::half;
  Place<Real> at = place;
  std::int64_t offsets[Body::ports];
  TASKRUN_UNROLL
  for (int port = 0; port < Body::ports; ++port)
    offsets[port] = std::int64_t{at.step} * at.values_at_a_node(port);
  const auto visit = [&](const auto& cell) TASKRUN_INLINE_LAMBDA {
    V own[fold_slots<Body>];
    compute<Body>(cell, own);
    for (int index = 0; index < Body::folds; ++index)
      folded[index] = fold<Body>(folded[index], where(cell.exists(), own[index]));
    at.level += lanes;
    __builtin_prefetch(ahead.next, 0, 1);
    ahead.next += ahead.step;
    TASKRUN_UNROLL
    for (std::int64_t& offset : offsets) {
      offset += lanes;
      asm("" : "+r"(offset));  // or each neighbour gets a pointer to advance
    }
  };
  const int levels = at.levels();
  do {
    const int which = at.level == 0 ? 0 : at.level + V::half < levels ? 1 : 2;
    visit(SimdCell<Real, outer>{at, lids[which], run, offsets});
    while (outer != Manner::masked && at.level + lanes < levels)
      visit(SimdCell<Real, Manner::inner>{at, {}, run, offsets});
  } while (at.level < levels);
  for (int index = 0; index < Body::folds; ++index) {
    Real parts[lanes];
    typename V::Batch(folded[index].low).store_unaligned(parts);
    for (int half = lanes / 2; half > 0; half /= 2)
      for (int lane = 0; lane < half; ++lane)
        parts[lane] = Body::takes_largest ? std::max(parts[lane], parts[lane + half])
                                          : parts[lane] + parts[lane + half];
    place.of_node(Body::ports - 1, index) = parts[0];
  }
}

// Where there are copies, runs are short, so that what they share is in the cache.
template <Isa isa, class Body, Manner outer, class Real>
[[gnu::noinline]] void sweep_runs(const Sweep<Real>& shared, int first, int end,
                                  Lookahead ahead = {}) {
  constexpr int lanes = Lanes<Real>::half;
  constexpr int most_with_copies = 8;
  const Sweep<Real> sweep = shared;  // no store can change a copy
  const auto [nodes, levels, copies] = sweep.sizes;
  const Lids<Real> lids[3] = {{0, levels}, {lanes, levels}, {(levels - 1) / lanes * lanes, levels}};
  for (int node = first, length = 0; node < end; node += length) {
    const Links links = sweep.links[node];
    for (int copy = 0; copy < copies; ++copy) {
      const Run<Real> run(shared, Body::ports, node, copy,
                          std::min(end - node, copies > 1 ? most_with_copies : nodes));
      length = run.nodes;
      for (int step = 0; step < length; ++step)
        sweep_column<Body, outer>({sweep, links, copy, 0, step}, run, lids, ahead);
    }
  }
}

template <Isa isa, class Body, class Real>
void sweep_on_cpu(const Sweep<Real>& shared, const Piece& piece, Stream) {
  const auto first = static_cast<int>(piece.nodes.first);
  const auto end = static_cast<int>(piece.nodes.end);
  if constexpr (std::is_base_of_v<OnTotals, Body>) {
    run_totals<Body, Lane<Real>>(shared);
  } else if constexpr (std::is_base_of_v<OnColumns, Body>) {
    const Sweep<Real> sweep = shared;
    for (int node = first; node < end; ++node) {
      const Links links = sweep.links[node];
      for (int copy = 0; copy < sweep.sizes.copies; ++copy)
        Body::along(sweep.constants, Cell<Lane<Real>>(sweep, links, copy, 0));
    }
  } else {
    // An array may end with the piece; or with the mesh, whose ends two rings of nodes can reach.
    const auto overhang = static_cast<int>(divide_up(Lanes<Real>::half, shared.sizes.levels));
    const int first_safe = std::min(std::max(first + 1, nodes_in_two_rings), end);
    const int end_safe =
        std::max(std::min(end - overhang, shared.sizes.nodes - nodes_in_two_rings), first_safe);
    sweep_runs<isa, Body, Manner::masked>(shared, first, first_safe);
    sweep_runs<isa, Body, Manner::at_a_lid>(shared, first_safe, end_safe, piece.ahead);
    sweep_runs<isa, Body, Manner::masked>(shared, end_safe, end);
  }
}

}  // namespace taskrun::mesh

#define TASKRUN_MESH_ON_CPU(...)                                                               \
  template void mesh::sweep_on_cpu<Isa::TASKRUN_ISA, __VA_ARGS__>(const mesh::Sweep<float>&,   \
                                                                  const mesh::Piece&, Stream); \
  template void mesh::sweep_on_cpu<Isa::TASKRUN_ISA, __VA_ARGS__>(const mesh::Sweep<double>&,  \
                                                                  const mesh::Piece&, Stream)
