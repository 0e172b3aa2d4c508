// A thread block's pass of a prime radix, as a product of matrices on the tensor cores.
//
// Mirrored inputs share a cosine and a sine, and so do mirrored outputs, which leaves a matrix of
// half the size with the entries roots[output + input]. Rotating the inputs shifts the outputs. So
// each strip of outputs of each transform is an item that takes the same matrix, and a warp
// multiplies any eight items at once.
#pragma once

#include "codelets/spectral/butterflies.hpp"
#include "codelets/spectral/line_job.cuh"
#include "devices/cuda/tensor.cuh"

namespace taskrun::spectral {

constexpr int tile_outputs = 8;
constexpr int most_tiles = 4;  // in a strip
constexpr int item_threads = 4;

constexpr int roots_of_prime(int prime) { return prime / 2 + tile_outputs * most_tiles + 4; }

template <class Real, int tiles>
class PrimePass {
 public:
  // In place, a thread block must have an item for each strip of `pass.at_once` transforms.
  static __device__ __forceinline__ void run(const GpuPass& pass, const double2* roots,
                                             const Rows<Real>& rows, Complex<Real>* results,
                                             bool is_in_place) {
    const int transforms = rows.count.value * pass.butterflies.value;
    const int items = pass.at_once.value * pass.strips;
    for (int first = 0; first < transforms; first += pass.at_once.value)
      for (int start = 0; start < items; start += blockDim.x / item_threads) {
        int row = start + threadIdx.x / item_threads;
        const int strip = pass.at_once.divide(row);
        const bool exists = strip < pass.strips && first + row < transforms;
        row += first;
        int butterfly = rows.count.divide(row);
        const int values = rows.inputs_of(pass, row, butterfly);
        PrimePass item(pass, exists, strip);
        if (__any_sync(~0U, exists)) item.multiply(rows.data + values, roots);
        is_in_place&& pass.strips > 1 ? __syncthreads() : __syncwarp();
        item.store(results + values);
      }
  }

 private:
  __device__ PrimePass(const GpuPass& pass, bool exists, int strip)
      : half_(pass.radix / 2),
        span_(pass.span.value),
        shift_(strip * tiles * tile_outputs),
        exists_(exists) {}

  // A thread's outputs are eight apart, and so are its inputs in each of two sweeps. So a step
  // needs only one new root.
  __device__ __forceinline__ void multiply(const Complex<Real>* values, const double2* roots) {
    const int q = threadIdx.x % item_threads;
    const int column = threadIdx.x % 32 / item_threads;
    const int mirror = half_ * span_;
    const int own_inputs = exists_ ? half_ - q : 0;
    const Complex<Real> first = exists_ ? values[2 * mirror] : Complex<Real>{};
#pragma unroll
    for (int tile = 0; tile < tiles; ++tile)
#pragma unroll
      for (int i = 0; i < 4; ++i) even_[tile][i] = i < 2 ? first.re : first.im;
    total_ = q == 0 ? first : Complex<Real>{};

#pragma unroll 1
    for (int sweep = 0; sweep < 2; ++sweep) {
      const double2* root = roots + 4 * sweep + q + column / 2 + column % 2 * 4;
      int place = mirror + (4 * sweep + q - shift_) * span_;
      double2 held[tiles];
#pragma unroll
      for (int tile = 1; tile < tiles; ++tile, root += tile_outputs) held[tile] = *root;
#pragma unroll 1
      for (int input = 4 * sweep; input < half_; input += tile_outputs) {
#pragma unroll
        for (int tile = 1; tile < tiles; ++tile) held[tile - 1] = held[tile];
        held[tiles - 1] = *root;
        Complex<Real> a{}, b{};
        if (input < own_inputs) {
          a = values[place < mirror ? place + mirror : place - mirror];
          b = values[place];
        }
        const Complex<Real> sum = a + b;
        const Complex<Real> difference = a - b;
#pragma unroll
        for (int tile = 0; tile < tiles; ++tile) {
          multiply_add(even_[tile], sum.re, sum.im, held[tile].x);
          multiply_add(odd_[tile], difference.re, difference.im, held[tile].y);
        }
        total_ = total_ + sum;
        root += tile_outputs;
        place += tile_outputs * span_;
      }
    }
    for (int other = 1; other < item_threads; other *= 2)
      total_ = total_ + Complex<Real>{__shfl_xor_sync(~0U, total_.re, other),
                                      __shfl_xor_sync(~0U, total_.im, other)};
  }

  __device__ __forceinline__ void store(Complex<Real>* values) const {
    if (!exists_) return;
    const int output = shift_ + threadIdx.x % item_threads;
    if (output == 0) values[2 * half_ * span_] = total_;
    values += output * span_;
#pragma unroll
    for (int i = 0; i < 2 * tiles; ++i) {
      const auto number = [i](const double(&parts)[tiles][4]) {
        return Complex<Real>{static_cast<Real>(parts[i / 2][i % 2]),
                             static_cast<Real>(parts[i / 2][i % 2 + 2])};
      };
      if (output + 4 * i < half_)
        turn(number(even_), number(odd_), values[4 * i * span_], values[(4 * i + half_) * span_]);
    }
  }

  int half_, span_;
  int shift_;
  bool exists_;
  double even_[tiles][4] = {}, odd_[tiles][4] = {};  // the sums over cosines, and over sines
  Complex<Real> total_{};
};

}  // namespace taskrun::spectral
