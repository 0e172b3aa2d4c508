// The rows pattern on a GPU: a warp for each row.
#pragma once

#include "devices/cuda/launch.cuh"
#include "devices/patterns/rows.hpp"

namespace taskrun {

constexpr int rows_in_a_thread_block = 4;

template <class Body>
__global__ void rows_kernel(const __grid_constant__ Body body, BlockRange fields) {
  await_predecessor();
  const std::int64_t own = std::int64_t{blockIdx.x} * rows_in_a_thread_block + threadIdx.x / 32;
  const std::int64_t field = fields.first + own / body.rows;
  const auto row = static_cast<int>(own % body.rows);
  const int length = field < fields.end ? body.length(row) : 0;
  for (int index = threadIdx.x % 32; index < length; index += 32) body(field, row, index);
}

template <class Body>
void run_rows_on_cuda(const Body& body, BlockRange fields, BlockRange, Stream stream) {
  launch(rows_kernel<Body>, divide_up(fields.size() * body.rows, rows_in_a_thread_block),
         32 * rows_in_a_thread_block, stream, body, fields);
}

}  // namespace taskrun

#define TASKRUN_ROWS_ON_CUDA(Body)                                                    \
  template void run_rows_on_cuda(const Body<float>&, BlockRange, BlockRange, Stream); \
  template void run_rows_on_cuda(const Body<double>&, BlockRange, BlockRange, Stream)
