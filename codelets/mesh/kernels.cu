#include "codelets/mesh/bodies.hpp"
#include "codelets/mesh/relayout.hpp"
#include "devices/cuda/mesh.cuh"

namespace taskrun {

TASKRUN_MESH_ON_CUDA(mesh::Terrain);
TASKRUN_MESH_ON_CUDA(mesh::Mass);
TASKRUN_MESH_ON_CUDA(mesh::LayerDensity);
TASKRUN_MESH_ON_CUDA(mesh::MassFlux);
TASKRUN_MESH_ON_CUDA(mesh::Wind);
TASKRUN_MESH_ON_CUDA(mesh::Flow);
TASKRUN_MESH_ON_CUDA(mesh::FluxDivergence);

namespace mesh {
namespace {

constexpr int tile = 32, tile_threads = 256;

// Through a tile in shared memory, so that both sides go along their memory.
template <class Real>
__global__ void __launch_bounds__(tile_threads)
    relayout_kernel(const __grid_constant__ Relayout<Real> job, int row_tiles) {
  __shared__ Real values[tile][tile + 1];
  await_predecessor();
  const int first_node = job.first_node + static_cast<int>(blockIdx.x) / row_tiles * tile;
  const int first_row = job.first_row + static_cast<int>(blockIdx.x) % row_tiles * tile;
  const int lane = static_cast<int>(threadIdx.x) % tile;
  Real* const other = job.other + job.crossing.in_other(first_node + lane);
  const auto exchange = [&](bool with_nodes, bool loads) {
#pragma unroll
    for (int step = 0; step < tile; step += tile_threads / tile) {
      const int across = step + static_cast<int>(threadIdx.x) / tile;
      const int node = with_nodes ? across : lane;
      const int row = with_nodes ? lane : across;
      if (first_node + node >= job.end_node || first_row + row >= job.end_row) continue;
      Real& there = with_nodes
                        ? job.at_nodes[job.crossing.in_nodes(first_node + node) + first_row + row]
                        : other[std::int64_t{first_row + row} * job.crossing.width];
      if (loads)
        values[node][row] = there;
      else
        there = values[node][row];
    }
  };
  job.to_nodes ? exchange(false, true) : exchange(true, true);
  __syncthreads();
  job.to_nodes ? exchange(true, false) : exchange(false, false);
}

}  // namespace

template <class Real>
void relayout_on_cuda(const Relayout<Real>& job, Stream stream) {
  const std::int64_t row_tiles = divide_up(job.end_row - job.first_row, tile);
  launch(relayout_kernel<Real>, row_tiles * divide_up(job.end_node - job.first_node, tile),
         tile_threads, stream, job, static_cast<int>(row_tiles));
}

template void relayout_on_cuda(const Relayout<float>&, Stream);
template void relayout_on_cuda(const Relayout<double>&, Stream);

}  // namespace mesh
}  // namespace taskrun
