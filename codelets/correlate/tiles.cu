// Plain sums on a GPU. A thread block has a tile of the result, and a thread a short column of it,
// down which it slides a window of pixels in registers.
#include <cuda_pipeline.h>

#include "codelets/correlate/bodies.hpp"
#include "devices/cuda/launch.cuh"

namespace taskrun::correlate {
namespace {

constexpr int warp = 32, threads = 256;
constexpr int own_rows = 8;  // of a thread
constexpr int tile_width = 64, tile_height = threads / tile_width * own_rows;
constexpr int most_taps = 24;  // along each axis; a larger pattern goes in parts

// A rectangle of the pattern.
struct Part {
  int left, top, width, height;

  [[nodiscard]] constexpr int pitch() const { return tile_width + width - 1; }
  [[nodiscard]] constexpr int rows() const { return tile_height + height - 1; }
  // Its weights follow the pixels that it meets.
  [[nodiscard]] constexpr int pixels() const { return pitch() * rows(); }
};

constexpr Part part_at(const Window& window, int left, int top) {
  return {left, top, std::min(+most_taps, window.width - left),
          std::min(+most_taps, window.height - top)};
}

template <class Real>
__device__ __forceinline__ void fetch(const DirectSums<Real>& body, const Real* image, int x, int y,
                                      Part part, Real* room) {
  const Window& window = body.window;
  const int thread = static_cast<int>(threadIdx.x);
  for (int across = thread % warp; across < part.pitch(); across += warp) {
    const int column = window.source(x + part.left + across - window.left(), window.nx);
    for (int down = thread / warp; down < part.rows(); down += threads / warp) {
      const int row = window.source(y + part.top + down - window.above(), window.ny);
      Real* const to = room + down * part.pitch() + across;
      if (row < 0 || column < 0)
        *to = 0;
      else
        __pipeline_memcpy_async(to, image + row * window.nx + column, sizeof(Real));
    }
  }
  for (int tap = thread; tap < part.width * part.height; tap += threads)
    room[part.pixels() + tap] =
        body.pattern[window.tap(part.top + tap % part.height, part.left + tap / part.height)];
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

template <class Real>
__device__ __forceinline__ void add_column(const Real* pixels, int pitch, const Real* weights,
                                           int taps, Real (&sums)[own_rows]) {
  Real seen[own_rows];
#pragma unroll
  for (int row = 0; row + 1 < own_rows; ++row) seen[row] = pixels[row * pitch];
  for (int first = 0; first < taps; first += own_rows) {
#pragma unroll
    for (int turn = 0; turn < own_rows; ++turn) {
      if (first + turn == taps) return;
      seen[(turn + own_rows - 1) % own_rows] = pixels[(first + turn + own_rows - 1) * pitch];
      const Real weight = weights[first + turn];
#pragma unroll
      for (int row = 0; row < own_rows; ++row) sums[row] += weight * seen[(turn + row) % own_rows];
    }
  }
}

template <class Real>
__global__ void __launch_bounds__(threads, 4)
    tiles_kernel(const __grid_constant__ DirectSums<Real> body, std::int64_t first_field,
                 unsigned across, unsigned down) {
  extern __shared__ double shared[];
  Real* const room = reinterpret_cast<Real*>(shared);
  const Window& window = body.window;
  const std::int64_t start = (first_field + blockIdx.x / across / down) * window.ny * window.nx;
  const auto tile_x = static_cast<int>(blockIdx.x % across) * tile_width;
  const auto tile_y = static_cast<int>(blockIdx.x / across % down) * tile_height;
  const int x = static_cast<int>(threadIdx.x) % tile_width;
  const int y = static_cast<int>(threadIdx.x) / tile_width * own_rows;
  const bool is_inside = tile_x + x < window.nx && tile_y + y < window.ny;
  Real sums[own_rows] = {};
  await_predecessor();
  for (int top = 0; top < window.height; top += most_taps) {
    for (int left = 0; left < window.width; left += most_taps) {
      const Part part = part_at(window, left, top);
      __syncthreads();
      fetch(body, body.image + start, tile_x, tile_y, part, room);
      __syncthreads();
      for (int column = 0; is_inside && column < part.width; ++column)
        add_column(room + y * part.pitch() + x + column, part.pitch(),
                   room + part.pixels() + column * part.height, part.height, sums);
    }
  }
#pragma unroll
  for (int row = 0; row < own_rows; ++row)
    if (is_inside && tile_y + y + row < window.ny)
      body.result[start + (tile_y + y + row) * window.nx + tile_x + x] = sums[row];
}

}  // namespace

template <class Real>
void sum_tiles_on_cuda(const DirectSums<Real>& body, BlockRange fields, Stream stream) {
  const auto across = static_cast<unsigned>(divide_up(body.window.nx, tile_width));
  const auto down = static_cast<unsigned>(divide_up(body.window.ny, tile_height));
  const Part largest = part_at(body.window, 0, 0);
  launch(tiles_kernel<Real>, fields.size() * across * down,
         {threads, (largest.pixels() + largest.width * largest.height) * int{sizeof(Real)}}, stream,
         body, fields.first, across, down);
}

template void sum_tiles_on_cuda(const DirectSums<float>&, BlockRange, Stream);
template void sum_tiles_on_cuda(const DirectSums<double>&, BlockRange, Stream);

}  // namespace taskrun::correlate
