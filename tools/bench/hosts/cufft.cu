// Times direct and inverse bi-Fourier transforms by cuFFT and a reordering kernel, in a CUDA graph,
// with the linear truncation. It prints the median seconds of both together.
//
//   bench-cufft NX NY FIELDS REPEATS
#include <cufft.h>

#include <cstdio>
#include <cstdlib>

#include "graphs/spectra.hpp"
#include "runtime/stopwatch.hpp"
#include "tools/bench/hosts/reordering.hpp"

namespace {

// A warp has 8 wavenumbers in x and 4 in y, so that both sides get whole cache lines.
template <bool gathers>
__global__ void reorder(taskrun::Reordering order, double* halves, double* spectra) {
  const int m = blockIdx.x * blockDim.x + threadIdx.x;
  const int n = blockIdx.y * blockDim.y + threadIdx.y;
  double* const half = halves + size_t{2} * blockIdx.z * order.ny * order.width();
  double* const spectrum = spectra + size_t{blockIdx.z} * order.starts[order.mmax + 1];
  if (gathers && n < order.count(m)) order.gather(half, spectrum, m, n);
  if (!gathers && m < order.width() && n <= order.ny / 2) order.spread(spectrum, half, m, n);
}

template <class Value>
Value* zeros(size_t count) {
  Value* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(Value));
  cudaMemset(memory, 0, count * sizeof(Value));
  return memory;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const int nx = std::atoi(argv[1]);
  const int ny = std::atoi(argv[2]);
  const int fields = std::atoi(argv[3]);
  const std::vector<int> starts = taskrun::ellipse_starts((nx - 1) / 2, (ny - 1) / 2);
  int* const starts_there = zeros<int>(starts.size());
  cudaMemcpy(starts_there, starts.data(), starts.size() * sizeof(int), cudaMemcpyDefault);
  const taskrun::Reordering order{nx, ny, (nx - 1) / 2, starts_there};
  std::vector<double> values(size_t{1} * nx * ny * fields);
  for (size_t at = 0; at < values.size(); ++at) values[at] = static_cast<double>(at % 97);
  double* const grid = zeros<double>(values.size());
  double* const back = zeros<double>(values.size());
  double* const halves = zeros<double>(size_t{2} * (nx / 2 + 1) * ny * fields);
  double* const spectra = zeros<double>(size_t{1} * starts.back() * fields);
  cudaMemcpy(grid, values.data(), values.size() * sizeof(double), cudaMemcpyDefault);

  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  int sizes[] = {ny, nx};
  cufftHandle direct = 0;
  cufftHandle inverse = 0;
  bool works = cufftPlanMany(&direct, 2, sizes, nullptr, 1, 0, nullptr, 1, 0, CUFFT_D2Z, fields) ==
                   CUFFT_SUCCESS &&
               cufftPlanMany(&inverse, 2, sizes, nullptr, 1, 0, nullptr, 1, 0, CUFFT_Z2D, fields) ==
                   CUFFT_SUCCESS;
  cufftSetStream(direct, stream);
  cufftSetStream(inverse, stream);
  constexpr int steps = 50;
  const dim3 threads(8, 32);
  const dim3 blocks(nx / 2 / threads.x + 1, ny / 2 / threads.y + 1, fields);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int step = 0; step < steps; ++step) {
    works &=
        cufftExecD2Z(direct, grid, reinterpret_cast<cufftDoubleComplex*>(halves)) == CUFFT_SUCCESS;
    reorder<true><<<blocks, threads, 0, stream>>>(order, halves, spectra);
    reorder<false><<<blocks, threads, 0, stream>>>(order, halves, spectra);
    works &=
        cufftExecZ2D(inverse, reinterpret_cast<cufftDoubleComplex*>(halves), back) == CUFFT_SUCCESS;
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph, 0);
  std::printf("%g\n", taskrun::median_seconds(std::atoi(argv[4]), [&] {
                        cudaGraphLaunch(instance, stream);
                        cudaStreamSynchronize(stream);
                      }) / steps);
  return works && cudaGetLastError() == cudaSuccess ? 0 : 1;
}
