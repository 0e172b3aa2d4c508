// The basic codelets on a GPU.
#include "codelets/basic/elementwise.hpp"
#include "codelets/basic/reduction.hpp"
#include "codelets/basic/synthetic.hpp"
#include "devices/cuda/points.cuh"

namespace taskrun {

TASKRUN_POINTS_ON_CUDA(basic::Fill);
TASKRUN_POINTS_ON_CUDA(basic::Copy);
TASKRUN_POINTS_ON_CUDA(basic::Axpy);

namespace basic {
namespace {

constexpr int warps_per_block = 8;

// A warp for each block.
template <class Real>
__global__ void block_sums_kernel(const __grid_constant__ BlockSums<Real> sums, std::int64_t first,
                                  std::int64_t end) {
  await_predecessor();
  const std::int64_t block =
      first + std::int64_t{blockIdx.x} * warps_per_block + threadIdx.x / block_lanes;
  if (block >= end) return;
  const int lane = threadIdx.x % block_lanes;
  double sum[1] = {0};
  sums.accumulate(block, lane, sum);
  for (int half = block_lanes / 2; half > 0; half /= 2)
    sum[0] = joined(sums.kind, sum[0], __shfl_down_sync(~0U, sum[0], half));
  if (lane == 0) sums.sums[block] = sum[0];
}

template <class Real>
__global__ void total_kernel(const __grid_constant__ Total<Real> total) {
  await_predecessor();
  __shared__ double lanes[total_lanes];
  const int lane = threadIdx.x;
  lanes[lane] = total.lane(lane);
  for (int half = total_lanes / 2; half > 0; half /= 2) {
    __syncthreads();
    if (lane < half) lanes[lane] = joined(total.kind, lanes[lane], lanes[lane + half]);
  }
  if (lane == 0) total.finish(lanes[0]);
}

// Each element takes an equal share of the work.
template <class Real>
struct SyntheticElement {
  static constexpr int chains = 4;

  Synthetic<Real> task;
  void* data[1 + most_synthetic_inputs];
  std::int64_t first, elements, rounds, reads;

  __device__ void operator()(std::int64_t index) const {
    double chain[chains] = {3, 4, 5, 6};
    multiply_add(chain, rounds);
    double waste = chain[0] + chain[1] + chain[2] + chain[3];
    const std::int64_t start = task.ballast_start + first * reads + index;
    for (std::int64_t read = 0; read < reads; ++read)
      waste += task.ballast[(start + read * elements) & (ballast_values - 1)];
    task.set(data, first + index, waste);
  }
};

}  // namespace

template <class Real>
void sum_blocks_on_cuda(const BlockSums<Real>& sums, BlockRange blocks, Stream stream) {
  launch(block_sums_kernel<Real>, divide_up(blocks.size(), warps_per_block),
         warps_per_block * block_lanes, stream, sums, blocks.first, blocks.end);
}

template <class Real>
void total_on_cuda(const Total<Real>& total, Stream stream) {
  launch(total_kernel<Real>, 1, total_lanes, stream, total);
}

template <class Real>
void synthetic_on_cuda(const Synthetic<Real>& task, void* const* data, BlockRange blocks,
                       Stream stream) {
  const auto per_element = [&](double per_block) {
    return std::llround(per_block / static_cast<double>(task.block_elements));
  };
  SyntheticElement<Real> element{task,
                                 {},
                                 blocks.first * task.block_elements,
                                 std::min(blocks.end * task.block_elements, task.elements) -
                                     blocks.first * task.block_elements,
                                 per_element(task.multiply_adds_per_block / element.chains),
                                 per_element(task.reads_per_block)};
  std::copy_n(data, 1 + task.inputs, element.data);
  run_points_on_cuda(element, element.elements, stream);
}

#define INSTANTIATE(Real)                                                       \
  template void sum_blocks_on_cuda(const BlockSums<Real>&, BlockRange, Stream); \
  template void total_on_cuda(const Total<Real>&, Stream);                      \
  template void synthetic_on_cuda(const Synthetic<Real>&, void* const*, BlockRange, Stream)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace basic
}  // namespace taskrun
