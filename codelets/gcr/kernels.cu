#include "codelets/gcr/hierarchy.hpp"
#include "codelets/gcr/krylov.hpp"
#include "codelets/gcr/modes.hpp"
#include "codelets/gcr/operator.hpp"
#include "devices/cuda/mesh.cuh"

namespace taskrun {

TASKRUN_MESH_ON_CUDA(gcr::Density);
TASKRUN_MESH_ON_CUDA(gcr::Gradient);
TASKRUN_MESH_ON_CUDA(gcr::Convergence);
TASKRUN_MESH_ON_CUDA(gcr::Coefficients);
TASKRUN_MESH_ON_CUDA(gcr::Jacobi);
TASKRUN_MESH_ON_CUDA(gcr::Factorise);
TASKRUN_MESH_ON_CUDA(gcr::ColumnDensity);
TASKRUN_MESH_ON_CUDA(gcr::DensityMoments);
TASKRUN_MESH_ON_CUDA(gcr::Modes);
TASKRUN_MESH_ON_CUDA(gcr::ToModes);
TASKRUN_MESH_ON_CUDA(gcr::AddModes);
TASKRUN_MESH_ON_CUDA(gcr::Moments);
TASKRUN_MESH_ON_CUDA(gcr::FirstSquares);
TASKRUN_MESH_ON_CUDA(gcr::Start);
TASKRUN_MESH_ON_CUDA(gcr::Products);
TASKRUN_MESH_ON_CUDA(gcr::Factors);
TASKRUN_MESH_ON_CUDA(gcr::Orthogonalise);
TASKRUN_MESH_ON_CUDA(gcr::Length);
TASKRUN_MESH_ON_CUDA(gcr::Advance);
TASKRUN_MESH_ON_CUDA(gcr::Progress);
TASKRUN_MESH_ON_CUDA(gcr::Residual);
TASKRUN_MESH_ON_CUDA(gcr::Mean);
TASKRUN_MESH_ON_CUDA(gcr::Shift);

namespace gcr {
namespace {

using mesh::threads_in_a_block;

constexpr int warp = 32;

// Each lane has a step x -> factor x + value. Gives x after its own, where the first takes
// `carried`, which becomes the last lane's.
template <class Real>
__device__ __forceinline__ Real scan(Real factor, Real value, Real& carried) {
  const int lane = static_cast<int>(threadIdx.x) % warp;
#pragma unroll
  for (int span = 1; span < warp; span *= 2) {
    const Real earlier_factor = __shfl_up_sync(~0U, factor, span);
    const Real earlier_value = __shfl_up_sync(~0U, value, span);
    if (lane < span) continue;
    value += factor * earlier_value;
    factor *= earlier_factor;
  }
  value += factor * carried;
  carried = __shfl_sync(~0U, value, warp - 1);
  return value;
}

// A warp for each column, so that it reads along the levels.
template <class Real>
__global__ void __launch_bounds__(threads_in_a_block)
    line_kernel(const __grid_constant__ mesh::Sweep<Real> sweep, BlockRange nodes) {
  await_predecessor();
  const std::int64_t node =
      nodes.first + (std::int64_t{blockIdx.x} * threads_in_a_block + threadIdx.x) / warp;
  if (node >= nodes.end) return;
  const mesh::Links links = sweep.links[node];
  const int levels = sweep.sizes.levels;
  const int lane = static_cast<int>(threadIdx.x) % warp;
  Real carried = 0;
  for (int first = 0; first < levels; first += warp) {
    const mesh::GpuCell<Real> cell(sweep, links, 0, ::min(first + lane, levels - 1));
    const auto reciprocal = cell.get(Line::lines, per_pivot);
    const Real value = scan(cell.across(mesh::down, Line::lines, multiplier).value,
                            (cell.get(Line::r) * cell.thickness()).value, carried);
    if (first + lane < levels) cell.set(Line::p, 0, reciprocal * value);
  }
  __syncwarp();
  carried = 0;
  for (int last = levels - 1; last >= 0; last -= warp) {
    const mesh::GpuCell<Real> cell(sweep, links, 0, ::max(last - lane, 0));
    const Real value =
        scan(cell.get(Line::lines, multiplier).value, cell.get(Line::p).value, carried);
    if (last - lane >= 0) cell.set(Line::p, 0, value);
  }
}

// So many neighbouring lanes share a row's entries.
template <class Real>
__global__ void __launch_bounds__(threads_in_a_block)
    operation_kernel(const __grid_constant__ Cycle<Real> cycle,
                     const __grid_constant__ Operation operation, int first_row, int end_row,
                     int sharers) {
  await_predecessor();
  const unsigned thread = blockIdx.x * threads_in_a_block + threadIdx.x;
  const unsigned item = thread / sharers;
  const int wanted = first_row + static_cast<int>(item / cycle.modes);
  const int row = ::min(wanted, end_row - 1);
  const auto mode = static_cast<int>(item % cycle.modes);
  const auto offset = static_cast<int>(thread % sharers);
  const OneMode<Lane<Real, mesh::MeshMath>> one;
  auto sum = cycle.product(operation, row, mode, one, offset, sharers);
  for (int half = sharers / 2; half > 0; half /= 2)
    sum.value += __shfl_xor_sync(~0U, sum.value, half);
  if (offset == 0 && wanted == row) cycle.finish(operation, row, mode, one, sum);
}

}  // namespace

// Rows are shared until the GPU is full, or a lane has two entries.
template <class Real>
void operate_on_cuda(const Cycle<Real>& cycle, const Operation& operation, BlockRange rows,
                     int entries, Stream stream) {
  constexpr std::int64_t enough_threads = 1 << 18;
  const std::int64_t items = rows.size() * cycle.modes;
  int sharers = 1;
  while (sharers < warp && 4 * sharers <= entries &&
         (items * sharers < enough_threads || sharers * cycle.modes < 4))
    sharers *= 2;
  launch(operation_kernel<Real>, divide_up(items * sharers, threads_in_a_block), threads_in_a_block,
         stream, cycle, operation, static_cast<int>(rows.first), static_cast<int>(rows.end),
         sharers);
}

template void operate_on_cuda(const Cycle<float>&, const Operation&, BlockRange, int, Stream);
template void operate_on_cuda(const Cycle<double>&, const Operation&, BlockRange, int, Stream);

template <class Real>
void solve_lines(const mesh::Sweep<Real>& sweep, const mesh::Piece& piece, Stream stream) {
  launch(line_kernel<Real>, divide_up(piece.nodes.size() * warp, threads_in_a_block),
         threads_in_a_block, stream, sweep, piece.nodes);
}

}  // namespace gcr

template <>
void mesh::sweep_on_cuda<gcr::Line>(const Sweep<float>& sweep, const Piece& piece, Stream stream) {
  gcr::solve_lines(sweep, piece, stream);
}

template <>
void mesh::sweep_on_cuda<gcr::Line>(const Sweep<double>& sweep, const Piece& piece, Stream stream) {
  gcr::solve_lines(sweep, piece, stream);
}

}  // namespace taskrun
