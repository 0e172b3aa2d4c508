// What a GPU's Fourier transforms of lines are told: the plans, and each thread block's share.
//
// The pass of the largest butterfly meets the points in global memory. The others work on its
// inputs, which are transforms of their own: rows, in shared memory. The inputs and outputs of a
// prime pass lie in the order of its PrimeCycle, with number 0 last; only the tables know that.
#pragma once

#include "codelets/spectral/fft_plan.hpp"
#include "codelets/spectral/lines.hpp"
#include "devices/cuda/divisor.cuh"

namespace taskrun::spectral {

struct GpuPass {
  int radix;
  Divisor span;
  Divisor butterflies;  // in a row
  int twiddles;         // a prime has them for each input, and a butterfly for its first

  // Of a prime: see PrimePass.
  int roots;  // from the line's first
  int tiles, strips;
  Divisor at_once;

  [[nodiscard]] __host__ __device__ bool is_prime() const { return radix > largest_butterfly; }
};

constexpr int most_passes = 7;

struct GpuFft {
  int length;
  int rows;  // of a line: the last pass's radix, or 1
  Divisor row_length;
  int pitch;
  int twiddles;
  int positions;          // by wavenumber: of its term and its mirror's, each a row and a place
  int places;             // in a row, by point; only with primes
  int roots, root_count;  // of all its primes
  int pass_count;
  GpuPass passes[most_passes];

  [[nodiscard]] __host__ __device__ bool has_primes() const { return root_count > 0; }
};

constexpr int position_bits = 24;

// Slots count the pairs of one field, and then of the next.
struct Chunk {
  int fft;
  int first_pair, pairs;
  int first_slot, slots;
  int takes_turns;  // neighbouring slots have neighbouring waves
};

constexpr int most_slots = 32;

template <class Real>
struct LineJob {
  const Chunk* chunks;
  int chunk_count;
  int unit_fields;  // that the chunks cover; the launch repeats them
  const GpuFft* ffts;
  const LinePair* pairs;
  const Complex<Real>* twiddles;
  const uint2* positions;
  const int* places;
  const double2* roots;
  LineData<Real> data;
  std::int64_t field_points, field_waves;
  bool are_interleaved;
  // In global memory, two for each thread block whose lines do not fit in shared memory.
  Complex<Real>* rooms;
  std::int64_t room_size;
};

// The rows of all of a thread block's slots.
template <class Real>
struct Rows {
  Complex<Real>* data;
  Divisor count;
  int pitch;

  // Gives a butterfly's first input, and turns its number in the row into its place in the span.
  __device__ __forceinline__ int inputs_of(const GpuPass& pass, int row, int& butterfly) const {
    const int group = pass.span.divide(butterfly);
    return row * pitch + group * pass.span.value * pass.radix + butterfly;
  }
};

}  // namespace taskrun::spectral
