// A thread block's Fourier transforms of some pairs of lines of one length, in shared memory.
//
// The pass of the largest butterfly meets the points in global memory. The others work on its
// inputs, which are transforms of their own: rows, an odd number of places apart. Neighbouring
// threads take neighbouring rows, so that no pass has conflicts of banks. The direct transform is
// the inverse one backwards, with the parts of all numbers swapped.
#pragma once

#include "codelets/spectral/butterflies.hpp"
#include "codelets/spectral/lines.hpp"
#include "devices/cuda/launch.cuh"
#include "devices/cuda/tensor.cuh"

namespace taskrun::spectral {

// Exact while the dividend times the divisor is below 2^31.
struct Divisor {
  Divisor() = default;
  __host__ __device__ explicit Divisor(int divisor)
      : value(divisor), inverse((0x7fffffffU + divisor) / divisor) {}

  // Leaves the remainder.
  __device__ __forceinline__ int divide(int& dividend) const {
    const auto quotient = static_cast<int>(__umulhi(2 * dividend, inverse));
    dividend -= quotient * value;
    return quotient;
  }

  int value;
  unsigned inverse;
};

struct GpuPass {
  int radix;
  Divisor span;
  int butterflies;  // in a row
  int twiddles;     // a prime has them for each input, and a butterfly for its first
  int powers, roots;
};

constexpr int most_passes = 7;

struct GpuFft {
  int length;
  int rows;  // of a line: the last pass's radix, or 1
  Divisor row_length;
  int pitch;
  int twiddles;
  int positions;  // by wavenumber: of its term and its mirror's, each a row and a place in it
  int pass_count;
  GpuPass passes[most_passes];
};

constexpr int position_bits = 24;

// Slots count the pairs of one field, and then of the next.
struct Chunk {
  int fft;
  int first_pair, pairs;
  int first_slot, slots;
  int takes_turns;  // neighbouring slots have neighbouring waves
};

template <class Real>
struct Slot {
  Real* first;
  Real* waves;
  int second;  // from the first
  int stride;
  short cutoff, stored;
  bool is_lone;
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
  const int* powers;
  const double2* roots;
  LineData<Real> data;
  std::int64_t field_points, field_waves;
  bool are_interleaved;
  std::byte* rooms;  // in global memory, for lines that shared memory cannot hold
  std::int64_t room_bytes;
};

// A prime pass is a product of its matrix with four transforms at a time.
struct PrimeShape {
  __host__ __device__ PrimeShape(int prime, int transforms)
      : half(prime / 2),
        steps((half + 3) / 4),
        tiles((half + 15) / 16),
        groups((transforms + 3) / 4) {}

  [[nodiscard]] __host__ __device__ int roots() const { return 16 * tiles + 4 * steps + 16; }
  // In complex doubles: the roots, the first inputs, and the others' sums and differences.
  [[nodiscard]] __host__ __device__ int room() const { return roots() + groups * (4 + 32 * steps); }

  int half, steps, tiles, groups;
};

// At the start of a thread block's memory.
template <class Real>
struct alignas(16) Header {
  GpuFft fft;
  Slot<Real> slots[most_slots];
};

template <class Real, bool is_inverse>
class BlockFft {
 public:
  __device__ BlockFft(const LineJob<Real>& job, const Header<Real>& header, Complex<Real>* data,
                      int slots, bool takes_turns)
      : job_(job),
        fft_(header.fft),
        slots_(header.slots),
        data_(data),
        slot_count_(slots),
        takes_turns_(takes_turns),
        slot_pitch_(fft_.pitch * (takes_turns ? 1 : fft_.rows)),
        row_pitch_(fft_.pitch * (takes_turns ? slots : 1)),
        rows_(slots * fft_.rows) {}

  __device__ __forceinline__ void run() {
    is_inverse ? spread_waves() : meet_points();
    for (int index = 0; index < fft_.pass_count; ++index) {
      __syncthreads();
      const GpuPass pass = fft_.passes[is_inverse ? index : fft_.pass_count - 1 - index];
      if (pass.radix > largest_butterfly)
        primes(pass);
      else
        with_radix(pass.radix, [&](auto radix) { butterflies<radix.size>(pass); });
    }
    __syncthreads();
    is_inverse ? meet_points() : gather_waves();
  }

 private:
  template <int radix>
  static __device__ __forceinline__ void twiddle(Complex<Real> (&x)[radix], Complex<Real> root) {
    Complex<Real> powers[radix];
#pragma unroll
    for (int input = 1; input < radix; ++input) {
      powers[input] = input == 1 ? root : powers[input / 2] * powers[input - input / 2];
      x[input] = x[input] * powers[input];
    }
  }

  template <int radix>
  static __device__ __forceinline__ void transform(Complex<Real> (&x)[radix], Complex<Real> root,
                                                   bool has_twiddles) {
    if (is_inverse && has_twiddles) twiddle(x, root);
    butterfly<Real>(x);
    if (!is_inverse && has_twiddles) twiddle(x, root);
  }

  // Gives its first input, and its place in the span.
  __device__ __forceinline__ Complex<Real>* inputs_of(const GpuPass& pass, int butterfly,
                                                      int& k) const {
    k = rows_.divide(butterfly);
    const int group = pass.span.divide(k);
    return data_ + butterfly * fft_.pitch + group * pass.span.value * pass.radix + k;
  }

  template <int radix>
  __device__ __forceinline__ void butterflies(const GpuPass& pass) const {
    const int span = pass.span.value;
    for (int index = threadIdx.x; radix > 1 && index < rows_.value * pass.butterflies;
         index += blockDim.x) {
      int k = 0;
      Complex<Real>* const values = inputs_of(pass, index, k);
      const Complex<Real> root = span > 1 ? job_.twiddles[pass.twiddles + k] : Complex<Real>{};
      Complex<Real> x[radix];
#pragma unroll
      for (int input = 0; input < radix; ++input) x[input] = values[input * span];
      transform(x, root, span > 1);
#pragma unroll
      for (int output = 0; output < radix; ++output) values[output * span] = x[output];
    }
  }

  __device__ __forceinline__ void meet_points() const {
    with_radix(fft_.rows, [&](auto radix) { meet_points<radix.size>(); });
  }

  template <int radix>
  __device__ __forceinline__ void meet_points() const {
    const Divisor row_length = fft_.row_length;
    for (int index = threadIdx.x; index < slot_count_ * row_length.value; index += blockDim.x) {
      int k = index;
      const int slot = row_length.divide(k);
      Complex<Real>* const values = data_ + slot * slot_pitch_ + k;
      Real* const first = slots_[slot].first + k;
      Real* const second = first + slots_[slot].second;
      auto* const both = reinterpret_cast<Complex<Real>*>(first + k);
      const Complex<Real> root = job_.twiddles[fft_.twiddles + k];
      Complex<Real> x[radix];
      if (is_inverse) {
#pragma unroll
        for (int i = 0; i < radix; ++i) x[i] = values[i * row_pitch_];
      } else if (job_.are_interleaved) {
#pragma unroll
        for (int i = 0; i < radix; ++i) {
          const Complex<Real> point = both[i * row_length.value];
          x[i] = {point.im, point.re};
        }
      } else {
#pragma unroll
        for (int i = 0; i < radix; ++i)
          x[i] = {second[i * row_length.value], first[i * row_length.value]};
      }
      transform(x, root, true);
#pragma unroll
      for (int i = 0; i < radix; ++i) {
        if (!is_inverse) {
          values[i * row_pitch_] = x[i];
        } else if (job_.are_interleaved) {
          both[i * row_length.value] = x[i];
        } else {
          second[i * row_length.value] = x[i].im;
          first[i * row_length.value] = x[i].re;
        }
      }
    }
  }

  __device__ __forceinline__ Complex<Real>& term(int slot, unsigned position) const {
    return data_[slot * slot_pitch_ + (position >> position_bits) * row_pitch_ +
                 position % (1 << position_bits)];
  }

  // Which slot and wavenumber a thread takes.
  struct WaveOrder {
    Divisor fastest;
    bool takes_turns;

    __device__ __forceinline__ int2 at(int index) const {
      const int slowest = fastest.divide(index);
      return takes_turns ? int2{index, slowest} : int2{slowest, index};
    }
  };

  __device__ __forceinline__ WaveOrder order_of(int waves) const {
    return {Divisor(takes_turns_ ? slot_count_ : waves), takes_turns_};
  }

  __device__ __forceinline__ void spread_waves() const {
    constexpr int at_once = 4;  // loads in flight
    const int count = slot_count_ * (fft_.length / 2 + 1);
    const WaveOrder order = order_of(fft_.length / 2 + 1);
    for (int start = threadIdx.x; start < count; start += at_once * blockDim.x) {
      Complex<Real> first[at_once], second[at_once];
      uint2 positions[at_once];
      int slots[at_once];
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        if (start + i * blockDim.x >= count) break;
        const auto [slot, m] = order.at(start + i * blockDim.x);
        const Slot<Real>& line = slots_[slots[i] = slot];
        const auto* const wave =
            reinterpret_cast<const Complex<Real>*>(line.waves + m * line.stride);
        first[i] = m <= line.cutoff ? wave[0] : Complex<Real>{};
        second[i] = m <= line.cutoff && !line.is_lone ? wave[1] : Complex<Real>{};
        positions[i] = job_.positions[fft_.positions + m];
      }
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        if (start + i * blockDim.x >= count) break;
        if (positions[i].x == 0) first[i].im = second[i].im = 0;
        term(slots[i], positions[i].y) = {first[i].re + second[i].im, second[i].re - first[i].im};
        term(slots[i], positions[i].x) = {first[i].re - second[i].im, second[i].re + first[i].im};
      }
    }
  }

  __device__ __forceinline__ void gather_waves() const {
    int waves = 0;
    for (int slot = 0; slot < slot_count_; ++slot) waves = max(waves, slots_[slot].stored + 1);
    const WaveOrder order = order_of(waves);
    const Real scale = Real{1} / static_cast<Real>(2 * fft_.length);
#pragma unroll 2
    for (int index = threadIdx.x; index < slot_count_ * waves; index += blockDim.x) {
      const auto [slot, m] = order.at(index);
      const Slot<Real> line = slots_[slot];
      Complex<Real> first{}, second{};
      if (m <= line.cutoff) {
        const uint2 positions = job_.positions[fft_.positions + m];
        const Complex<Real> own = term(slot, positions.x);
        const Complex<Real> mirror = term(slot, positions.y);
        first = {(own.im + mirror.im) * scale, (own.re - mirror.re) * scale};
        if (!line.is_lone) second = {(own.re + mirror.re) * scale, (mirror.im - own.im) * scale};
      }
      if (m > line.stored) continue;
      auto* const wave = reinterpret_cast<Complex<Real>*>(line.waves + m * line.stride);
      wave[0] = first;
      wave[1] = second;
    }
  }

  __device__ __forceinline__ Complex<Real> prime_twiddled(const GpuPass& pass, Complex<Real> value,
                                                          int index, int k) const {
    return k == 0 ? value
                  : value * job_.twiddles[pass.twiddles + (index - 1) * pass.span.value + k];
  }

  // Mirrored inputs share a cosine and a sine, and so do mirrored outputs. Their sums and
  // differences go to a room of their own, as the tensor cores take them.
  __device__ __forceinline__ void primes(const GpuPass& pass) const {
    const int transforms = rows_.value * pass.butterflies;
    const PrimeShape shape(pass.radix, transforms);
    auto* const roots = reinterpret_cast<double2*>(data_ + (rows_.value * fft_.pitch + 1) / 2 * 2);
    double2* const firsts = roots + shape.roots();
    double2* const pairs = firsts + 4 * shape.groups;
    const int* const powers = job_.powers + pass.powers;
    const int span = pass.span.value;
    for (int index = threadIdx.x; index < shape.roots(); index += blockDim.x)
      roots[index] = job_.roots[pass.roots + index];

    const Divisor steps(shape.steps);
    for (int index = threadIdx.x; index < 16 * shape.steps * shape.groups; index += blockDim.x) {
      int step = index / 16;
      const int transform = 4 * steps.divide(step) + index / 4 % 4;
      const int input = 4 * step + index % 4;
      Complex<Real> a{}, b{};
      if (transform < transforms && input < shape.half) {
        int k = 0;
        const Complex<Real>* const values = inputs_of(pass, transform, k);
        const int power = powers[input];
        a = values[power * span];
        b = values[(pass.radix - power) * span];
        if (is_inverse) {
          a = prime_twiddled(pass, a, power, k);
          b = prime_twiddled(pass, b, pass.radix - power, k);
        }
        if (input == 0) firsts[transform] = {values->re, values->im};
      }
      double2* const to = pairs + index / 4 * 8 + index % 4;
      to[0] = {a.re + b.re, a.re - b.re};
      to[4] = {a.im + b.im, a.im - b.im};
    }
    __syncthreads();

    const Divisor strips((shape.tiles + 1) / 2);
    for (int item = threadIdx.x / 32; item < shape.groups * strips.value; item += blockDim.x / 32) {
      int strip = item;
      const int group = strips.divide(strip);
      const double2* const own = pairs + 32 * shape.steps * group;
      if (2 * strip + 1 < shape.tiles)
        multiply<2>(pass, shape, roots, firsts, own, group, 32 * strip);
      else
        multiply<1>(pass, shape, roots, firsts, own, group, 32 * strip);
    }
  }

  // A thread's outputs are four apart, as its inputs are. So each step needs only one new root.
  template <int tiles>
  __device__ __forceinline__ void multiply(const GpuPass& pass, const PrimeShape& shape,
                                           const double2* roots, const double2* firsts,
                                           const double2* pairs, int group,
                                           int first_output) const {
    constexpr int window = 2 * tiles;
    const int lane = threadIdx.x % 32;
    const int q = lane % 4;
    const int output = first_output + lane / 4 % 4 + 8 * tiles * (lane / 16);
    roots += output + q;
    pairs += lane;
    double2 held[window];
#pragma unroll
    for (int i = 0; i < window - 1; ++i) held[i] = roots[4 * i];
    double even[tiles][4] = {};
    double odd[tiles][4] = {};
    double total = 0;
    for (int start = 0; start < shape.steps; start += window) {
#pragma unroll
      for (int step = 0; step < window; ++step) {
        if (start + step >= shape.steps) break;
        held[(step + window - 1) % window] = roots[4 * (start + step + window - 1)];
        const double2 pair = pairs[32 * (start + step)];
        total += pair.x;
#pragma unroll
        for (int tile = 0; tile < tiles; ++tile) {
          const double2 top = held[(step + 2 * tile) % window];
          const double2 bottom = held[(step + 2 * tile + 1) % window];
          multiply_add(even[tile], top.x, bottom.x, pair.x);
          multiply_add(odd[tile], top.y, bottom.y, pair.y);
        }
      }
    }

    double2 totals{};
    if (first_output == 0) {
      total += __shfl_xor_sync(~0U, total, 1);
      total += __shfl_xor_sync(~0U, total, 2);
      totals = {__shfl_sync(~0U, total, 8 * q), __shfl_sync(~0U, total, 8 * q + 4)};
    }
    const int transform = 4 * group + q;
    if (transform >= rows_.value * pass.butterflies) return;
    int k = 0;
    Complex<Real>* const values = inputs_of(pass, transform, k);
    const double2 first = firsts[transform];
    if (output == 0)
      *values = {static_cast<Real>(first.x + totals.x), static_cast<Real>(first.y + totals.y)};
#pragma unroll
    for (int i = 0; i < window; ++i) {
      if (output + 4 * i >= shape.half) break;
      const int power = job_.powers[pass.powers + output + 4 * i];
      const double* const cosines = &even[i / 2][i % 2 * 2];
      const double* const sines = &odd[i / 2][i % 2 * 2];
      Complex<Real> own, mirror;
      turn<Real>({static_cast<Real>(first.x + cosines[0]), static_cast<Real>(first.y + cosines[1])},
                 {static_cast<Real>(sines[0]), static_cast<Real>(sines[1])}, own, mirror);
      values[power * pass.span.value] = is_inverse ? own : prime_twiddled(pass, own, power, k);
      values[(pass.radix - power) * pass.span.value] =
          is_inverse ? mirror : prime_twiddled(pass, mirror, pass.radix - power, k);
    }
  }

  const LineJob<Real>& job_;
  const GpuFft& fft_;
  const Slot<Real>* slots_;
  Complex<Real>* data_;
  int slot_count_;
  bool takes_turns_;
  int slot_pitch_, row_pitch_;
  Divisor rows_;  // of all slots
};

constexpr int most_line_threads = 768;

template <class Real, bool is_inverse, bool is_in_shared_memory>
__global__ __launch_bounds__(most_line_threads) void lines_kernel(
    const __grid_constant__ LineJob<Real> job, int blocks) {
  extern __shared__ double2 shared[];
  auto& header = *reinterpret_cast<Header<Real>*>(shared);
  auto* const data =
      is_in_shared_memory
          ? reinterpret_cast<Complex<Real>*>(&header + 1)
          : reinterpret_cast<Complex<Real>*>(job.rooms + blockIdx.x * job.room_bytes);
  int block = blockIdx.x;
  do {
    const Chunk chunk = job.chunks[block % job.chunk_count];
    const std::int64_t first_field = std::int64_t{job.unit_fields} * (block / job.chunk_count);
    const auto fields =
        static_cast<int>(min(std::int64_t{job.unit_fields}, job.data.fields - first_field));
    const int slots = min(chunk.slots, fields * chunk.pairs - chunk.first_slot);
    if (slots <= 0) continue;
    if (!is_in_shared_memory) __syncthreads();
    for (int word = threadIdx.x; word < sizeof(GpuFft) / sizeof(int); word += blockDim.x)
      reinterpret_cast<int*>(&header.fft)[word] =
          reinterpret_cast<const int*>(job.ffts + chunk.fft)[word];
    if (const int slot = blockDim.x - 1 - threadIdx.x; slot < slots) {
      const LinePair pair = job.pairs[chunk.first_pair + (chunk.first_slot + slot) % chunk.pairs];
      const std::int64_t field = first_field + (chunk.first_slot + slot) / chunk.pairs;
      header.slots[slot] = {job.data.points + field * job.field_points + pair.first,
                            job.data.waves + field * job.field_waves + pair.waves,
                            pair.second - pair.first,
                            pair.wave_stride,
                            static_cast<short>(pair.cutoff),
                            static_cast<short>(pair.stored),
                            pair.is_lone};
    }
    __syncthreads();
    await_predecessor();
    BlockFft<Real, is_inverse>(job, header, data, slots, chunk.takes_turns != 0).run();
  } while (!is_in_shared_memory && (block += gridDim.x) < blocks);
}

}  // namespace taskrun::spectral
