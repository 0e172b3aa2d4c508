// The mesh pattern on a GPU. A thread block takes a patch of nodes from four rings, so that most
// neighbours meet in its cache, with a thread for each of their cells.
#pragma once

#include "devices/cuda/divisor.cuh"
#include "devices/cuda/launch.cuh"
#include "devices/cuda/mesh_cell.cuh"
#include "devices/patterns/mesh_runners.hpp"

namespace taskrun::mesh {

constexpr int threads_in_a_block = 256;

struct Patches {
  const Links* links;
  int slots, slots_in_a_patch;
  int first_node, end_node;

  [[nodiscard]] __device__ __forceinline__ const Links* links_of(unsigned patch) const {
    return links + patch * slots_in_a_patch;
  }
  [[nodiscard]] __device__ __forceinline__ int slots_of(unsigned patch) const {
    return ::min(slots_in_a_patch, slots - static_cast<int>(patch) * slots_in_a_patch);
  }
  [[nodiscard]] __device__ __forceinline__ bool has(const Links& one) const {
    return one.across[up] >= first_node && one.across[up] < end_node;
  }
};

// Without a bound the compiler saves registers, and a thread waits for memory five times in a row.
constexpr int resident_blocks = 4;

template <class Body, class Real>
__global__ void __launch_bounds__(threads_in_a_block, resident_blocks)
    cells_kernel(const __grid_constant__ Sweep<Real> sweep, Patches patches, Divisor levels) {
  await_predecessor();
  const unsigned patch = blockIdx.x / sweep.sizes.copies;
  const auto copy = static_cast<int>(blockIdx.x % sweep.sizes.copies);
  const int cells = patches.slots_of(patch) * levels.value;
#pragma unroll 1
  for (int index = static_cast<int>(threadIdx.x); index < cells; index += threads_in_a_block) {
    int level = index;
    const Links links = patches.links_of(patch)[levels.divide(level)];
    if (patches.has(links)) Body::at(sweep.constants, GpuCell<Real>(sweep, links, copy, level));
  }
}

// Some lanes of a warp share a node's levels.
constexpr int folding_lanes = 16;

template <class Body, class Real>
__global__ void __launch_bounds__(threads_in_a_block, resident_blocks)
    folds_kernel(const __grid_constant__ Sweep<Real> sweep, Patches patches) {
  using V = typename GpuCell<Real>::V;
  await_predecessor();
  const int slot = static_cast<int>(threadIdx.x) / folding_lanes;
  const int lane = static_cast<int>(threadIdx.x) % folding_lanes;
  if (slot >= patches.slots_of(blockIdx.x)) return;
  const Links links = patches.links_of(blockIdx.x)[slot];
  if (!patches.has(links)) return;
  const unsigned group = 0xffffU << (threadIdx.x & folding_lanes);
  for (int copy = 0; copy < sweep.sizes.copies; ++copy) {
    V folded[Body::folds];
    for (V& one : folded) one = 0;
#pragma unroll 2
    for (int level = lane; level < sweep.sizes.levels; level += folding_lanes) {
      V own[Body::folds];
      Body::at(sweep.constants, GpuCell<Real>(sweep, links, copy, level), own);
      for (int index = 0; index < Body::folds; ++index)
        folded[index] = fold<Body>(folded[index], own[index]);
    }
    for (int index = 0; index < Body::folds; ++index) {
      for (int half = folding_lanes / 2; half > 0; half /= 2)
        folded[index] =
            fold<Body>(folded[index], V(__shfl_xor_sync(group, folded[index].value, half)));
      if (lane == 0)
        GpuCell<Real>(sweep, links, copy, 0).of_node(Body::ports - 1, index) = folded[index].value;
    }
  }
}

template <class Body, class Real>
__global__ void columns_kernel(const __grid_constant__ Sweep<Real> sweep, BlockRange nodes) {
  await_predecessor();
  const std::int64_t node = nodes.first + std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (node >= nodes.end) return;
  const Links links = sweep.links[node];
  for (int copy = 0; copy < sweep.sizes.copies; ++copy)
    Body::along(sweep.constants, GpuCell<Real>(sweep, links, copy, 0));
}

// Folds `count` values of each row into `totals`, in a fixed order.
template <class Body, class Value>
__device__ __forceinline__ void fold_rows(const Value* values, int rows, int count,
                                          double* totals) {
  __shared__ double parts[threads_in_a_block / 32];
  for (int row = 0; row < rows; ++row) {
    double part = 0;
#pragma unroll 8
    for (int index = static_cast<int>(threadIdx.x); index < count; index += threads_in_a_block)
      part = fold_total<Body>(part, __ldcg(values + std::int64_t{index} * rows + row));
    for (int half = 16; half > 0; half /= 2)
      part = fold_total<Body>(part, __shfl_xor_sync(~0U, part, half));
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = part;
    __syncthreads();
    if (threadIdx.x == 0) {
      for (int warp = 1; warp < threads_in_a_block / 32; ++warp)
        part = fold_total<Body>(part, parts[warp]);
      totals[row] = part;
    }
    __syncthreads();
  }
}

// Each thread block folds a chunk, and the last to finish folds the chunks.
template <class Body, class Real>
__global__ void __launch_bounds__(threads_in_a_block)
    totals_kernel(const __grid_constant__ Sweep<Real> sweep, double* room) {
  __shared__ double totals[most_totals];
  __shared__ bool is_last;
  await_predecessor();
  auto* const finished = reinterpret_cast<unsigned*>(room);
  double* const chunks = room + 1;
  const int rows = sweep.ports[0].stride;
  const int first = static_cast<int>(blockIdx.x) * nodes_in_a_chunk;
  fold_rows<Body>(sweep.ports[0].data + std::int64_t{first} * rows, rows,
                  ::min(nodes_in_a_chunk, sweep.sizes.nodes - first), chunks + blockIdx.x * rows);
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;
  fold_rows<Body>(chunks, rows, static_cast<int>(gridDim.x), totals);
  if (threadIdx.x == 0)
    Body::finish(sweep.constants, totals, Cell<Lane<Real>>(sweep, sweep.links[0], 0, 0));
}

inline Patches patches_of(const Piece& piece, std::int64_t slots_in_a_patch) {
  return {piece.patches + piece.slots.first, static_cast<int>(piece.slots.size()),
          static_cast<int>(slots_in_a_patch), static_cast<int>(piece.nodes.first),
          static_cast<int>(piece.nodes.end)};
}

template <class Body, class Real>
void sweep_on_cuda(const Sweep<Real>& sweep, const Piece& piece, Stream stream) {
  if constexpr (std::is_base_of_v<OnTotals, Body>) {
    launch(totals_kernel<Body, Real>,
           sweep.ports[0].stride == 0 ? 1 : divide_up(sweep.sizes.nodes, nodes_in_a_chunk),
           threads_in_a_block, stream, sweep, piece.chunks);
  } else if constexpr (std::is_base_of_v<OnColumns, Body>) {
    launch(columns_kernel<Body, Real>, divide_up(piece.nodes.size(), 32), 32, stream, sweep,
           piece.nodes);
  } else if constexpr (Body::folds > 0) {
    constexpr int slots = threads_in_a_block / folding_lanes;
    launch(folds_kernel<Body, Real>, divide_up(piece.slots.size(), slots), threads_in_a_block,
           stream, sweep, patches_of(piece, slots));
  } else {
    // Some rounds of a block's threads, and three columns of four rings; if enough blocks are left.
    constexpr std::int64_t enough_cells = 1024, enough_blocks = 800;
    const std::int64_t slots =
        4 * std::clamp<std::int64_t>(
                piece.slots.size() * sweep.sizes.copies / (4 * enough_blocks),
                divide_up(threads_in_a_block, 4 * sweep.sizes.levels),
                std::max<std::int64_t>(enough_cells / (4 * sweep.sizes.levels), 3));
    launch(cells_kernel<Body, Real>, divide_up(piece.slots.size(), slots) * sweep.sizes.copies,
           threads_in_a_block, stream, sweep, patches_of(piece, slots),
           Divisor(sweep.sizes.levels));
  }
}

}  // namespace taskrun::mesh

#define TASKRUN_MESH_ON_CUDA(...)                                                                \
  template void mesh::sweep_on_cuda<__VA_ARGS__>(const mesh::Sweep<float>&, const mesh::Piece&,  \
                                                 Stream);                                        \
  template void mesh::sweep_on_cuda<__VA_ARGS__>(const mesh::Sweep<double>&, const mesh::Piece&, \
                                                 Stream)
