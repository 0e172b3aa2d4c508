// A thread block's Fourier transforms of some pairs of lines of one length. The direct transform is
// the inverse one backwards, with the parts of all numbers swapped.
#pragma once

#include "codelets/spectral/prime_pass.cuh"
#include "devices/cuda/launch.cuh"

namespace taskrun::spectral {

// Its places are in reals from the first field.
struct alignas(16) Slot {
  std::int64_t waves;
  int stride;
  short cutoff, stored;
  std::int64_t first;
  int second;  // from the first
  bool is_lone;
};

// At the start of a thread block's memory. The roots follow, and then the rows.
struct alignas(16) Header {
  GpuFft fft;
  Slot slots[most_slots];
};

template <class Real, bool is_inverse, bool is_in_shared_memory>
class BlockFft {
 public:
  __device__ BlockFft(const LineJob<Real>& job, Header& header, int slots, bool takes_turns)
      : job_(job),
        fft_(header.fft),
        slots_(header.slots),
        roots_(reinterpret_cast<double2*>(&header + 1)),
        rows_{is_in_shared_memory ? reinterpret_cast<Complex<Real>*>(roots_ + fft_.root_count)
                                  : room(0),
              Divisor(slots * fft_.rows), fft_.pitch},
        slot_count_(slots),
        takes_turns_(takes_turns),
        slot_pitch_(fft_.pitch * (takes_turns ? 1 : fft_.rows)),
        row_pitch_(fft_.pitch * (takes_turns ? slots : 1)) {}

  __device__ __forceinline__ void run() {
    for (int index = threadIdx.x; is_in_shared_memory && index < fft_.root_count;
         index += blockDim.x)
      copy_or_clear(roots_ + index, job_.roots + fft_.roots + index, true);
    __pipeline_commit();
    await_predecessor();
    if (!is_inverse) prefetch_points();
    is_inverse ? spread_waves() : meet_points();
    __pipeline_wait_prior(0);
    for (int index = 0; index < fft_.pass_count; ++index) {
      __syncthreads();
      const GpuPass& pass = fft_.passes[is_inverse ? index : fft_.pass_count - 1 - index];
      if (pass.is_prime())
        primes(pass);
      else
        with_radix(pass.radix, [&](auto radix) { butterflies<radix.size>(pass); });
    }
    __syncthreads();
    is_inverse ? meet_points() : gather_waves();
  }

 private:
  __device__ __forceinline__ Complex<Real>* room(int which) const {
    return job_.rooms + (2 * blockIdx.x + which) * job_.room_size;
  }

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

  // Neighbouring threads take neighbouring rows, which are an odd number of places apart, or else
  // neighbouring places of a prime's span. So they have no conflicts of banks.
  template <int radix>
  __device__ __forceinline__ void butterflies(const GpuPass pass) const {
    const int span = pass.span.value;
    const bool goes_along = fft_.has_primes();
    const Divisor fastest = goes_along ? pass.butterflies : rows_.count;
    const int count = rows_.count.value * pass.butterflies.value;
    for (int index = threadIdx.x; radix > 1 && index < count; index += blockDim.x) {
      int fast = index;
      const int slow = fastest.divide(fast);
      int k = goes_along ? fast : slow;
      Complex<Real>* const values = rows_.data + rows_.inputs_of(pass, goes_along ? slow : fast, k);
      const Complex<Real> root = span > 1 ? job_.twiddles[pass.twiddles + k] : Complex<Real>{};
      Complex<Real> x[radix];
#pragma unroll
      for (int input = 0; input < radix; ++input) x[input] = values[input * span];
      transform(x, root, span > 1);
#pragma unroll
      for (int output = 0; output < radix; ++output) values[output * span] = x[output];
    }
  }

  __device__ __forceinline__ void primes(const GpuPass& pass) {
    if (is_inverse) twiddle_primes(pass);
    Complex<Real>* const results =
        is_in_shared_memory ? rows_.data : room(rows_.data == room(0) ? 1 : 0);
    const double2* const roots = is_in_shared_memory ? roots_ : job_.roots + fft_.roots;
    with_radix<most_tiles>(pass.tiles, [&](auto tiles) {
      PrimePass<Real, tiles.size>::run(pass, roots + pass.roots, rows_, results,
                                       is_in_shared_memory);
    });
    rows_.data = results;
    if (!is_inverse) twiddle_primes(pass);
  }

  // Only a length with several large primes has these.
  __device__ __forceinline__ void twiddle_primes(const GpuPass& pass) const {
    if (pass.span.value == 1) return;
    if (!is_inverse) __syncthreads();
    for (int place = threadIdx.x; place < fft_.row_length.value; place += blockDim.x) {
      const Complex<Real> root =
          job_.twiddles[pass.twiddles + place % (pass.radix * pass.span.value)];
      Complex<Real>* value = rows_.data + place;
      for (int row = 0; row < rows_.count.value; ++row, value += rows_.pitch)
        *value = *value * root;
    }
    if (is_inverse) __syncthreads();
  }

  // A long line takes several turns, each of which would wait for the GPU's memory.
  __device__ __forceinline__ void prefetch_points() const {
    constexpr int most_lines = 4;
    constexpr int step = 128 / sizeof(Real);
    if (slot_count_ > most_lines || job_.are_interleaved) return;
    for (int slot = 0; slot < slot_count_; ++slot)
      for (int k = threadIdx.x * step; k < fft_.length; k += blockDim.x * step) {
        const Real* const first = job_.data.points + slots_[slot].first + k;
        prefetch_to_l2(first);
        prefetch_to_l2(first + slots_[slot].second);
      }
  }

  __device__ __forceinline__ void meet_points() const {
    with_radix(fft_.rows, [&](auto radix) { meet_points<radix.size>(); });
  }

  template <int radix>
  __device__ __forceinline__ void meet_points() const {
    const Divisor row_length = fft_.row_length;
    const int* const places = fft_.has_primes() ? job_.places + fft_.places : nullptr;
    const Complex<Real>* const twiddles = job_.twiddles + fft_.twiddles;
    for (int index = threadIdx.x; index < slot_count_ * row_length.value; index += blockDim.x) {
      int k = index;
      const int slot = row_length.divide(k);
      Complex<Real>* const values =
          rows_.data + slot * slot_pitch_ + (places == nullptr ? k : __ldg(places + k));
      Real* const first = job_.data.points + slots_[slot].first + k;
      Real* const second = first + slots_[slot].second;
      auto* const both = reinterpret_cast<Complex<Real>*>(first + k);
      const Complex<Real> root = twiddles[k];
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
      if (!is_inverse) {
#pragma unroll
        for (int i = 0; i < radix; ++i) values[i * row_pitch_] = x[i];
      } else if (job_.are_interleaved) {
#pragma unroll
        for (int i = 0; i < radix; ++i) both[i * row_length.value] = x[i];
      } else {
#pragma unroll
        for (int i = 0; i < radix; ++i) {
          second[i * row_length.value] = x[i].im;
          first[i * row_length.value] = x[i].re;
        }
      }
    }
  }

  __device__ __forceinline__ Complex<Real>& term(int slot, unsigned position) const {
    return rows_.data[slot * slot_pitch_ + (position >> position_bits) * row_pitch_ +
                      position % (1 << position_bits)];
  }

  // The thread's own side.
  __device__ __forceinline__ Complex<Real>& wave(const Slot& line, int m) const {
    Real* const sides = job_.data.waves + line.waves + m * line.stride;
    return reinterpret_cast<Complex<Real>*>(sides)[threadIdx.x % 2];
  }

  static __device__ __forceinline__ bool has_wave(const Slot& line, int m) {
    return m <= line.cutoff && !(line.is_lone && threadIdx.x % 2 == 1);
  }

  __device__ __forceinline__ int stored_waves() const {
    int highest = slots_[min(static_cast<int>(threadIdx.x % 32), slot_count_ - 1)].stored;
    for (int other = 1; other < 32; other *= 2)
      highest = max(highest, __shfl_xor_sync(~0U, highest, other));
    return highest + 1;
  }

  // Calls use(slot, m, load(slot, m), is_own) for these waves, with several loads in flight. Two
  // neighbouring threads take the two lines' sides of a wave, which fill a sector of memory. A warp
  // stays together: its threads past the end repeat the last wave, which is not their own.
  template <int at_once, class Load, class Use>
  __device__ __forceinline__ void for_waves(int waves, const Load& load, const Use& use) const {
    const Divisor fastest(takes_turns_ ? slot_count_ : waves);
    const int count = slot_count_ * waves;
    const int step = blockDim.x / 2;
    const int own = threadIdx.x % 32 / 2;
    for (int start = threadIdx.x / 32 * 16; start < count; start += at_once * step) {
      int2 places[at_once];
      decltype(load(0, 0)) loaded[at_once];
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        int fast = min(start + i * step + own, count - 1);
        const int slow = fastest.divide(fast);
        places[i] = takes_turns_ ? int2{fast, slow} : int2{slow, fast};
        loaded[i] = load(places[i].x, places[i].y);
      }
#pragma unroll
      for (int i = 0; i < at_once; ++i)
        if (start + i * step < count)
          use(places[i].x, places[i].y, loaded[i], start + i * step + own < count);
    }
  }

  __device__ __forceinline__ void spread_waves() const {
    struct Side {
      Complex<Real> value;
      unsigned position;
    };
    int waves = stored_waves();
    if (5 * waves > 2 * fft_.length) {  // too few terms are zero to clear them all first
      waves = fft_.length / 2 + 1;
    } else {
      for (int index = threadIdx.x; index < rows_.count.value * rows_.pitch; index += blockDim.x)
        rows_.data[index] = {};
      __syncthreads();
    }
    const int length = fft_.length;
    const bool is_second = threadIdx.x % 2 == 1;
    const uint2* const positions = job_.positions + fft_.positions;
    for_waves<10>(
        waves,
        [&](int slot, int m) {
          const Slot line = slots_[slot];
          return Side{has_wave(line, m) ? wave(line, m) : Complex<Real>{},
                      __ldg(is_second ? &positions[m].y : &positions[m].x)};
        },
        [&](int slot, int m, Side side, bool is_own) {
          const Complex<Real> own{side.value.re, m == 0 ? 0 : side.value.im};
          const Complex<Real> other{__shfl_xor_sync(~0U, own.re, 1),
                                    __shfl_xor_sync(~0U, own.im, 1)};
          const bool is_its_mirror = m == 0 || 2 * m == length;
          if (!is_own || (is_second && is_its_mirror)) return;
          term(slot, side.position) = is_second
                                          ? Complex<Real>{other.re + own.im, own.re - other.im}
                                          : Complex<Real>{own.re - other.im, other.re + own.im};
        });
  }

  __device__ __forceinline__ void gather_waves() const {
    const Real scale = Real{1} / static_cast<Real>(2 * fft_.length);
    const uint2* const positions = job_.positions + fft_.positions;
    const int highest = fft_.length / 2;
    for_waves<5>(
        stored_waves(), [&](int, int m) { return __ldg(positions + min(m, highest)); },
        [&](int slot, int m, uint2 at, bool is_own) {
          const Slot line = slots_[slot];
          const Complex<Real> own = term(slot, at.x);
          const Complex<Real> mirror = term(slot, at.y);
          const Complex<Real> value =
              threadIdx.x % 2 == 0
                  ? Complex<Real>{(own.im + mirror.im) * scale, (own.re - mirror.re) * scale}
                  : Complex<Real>{(own.re + mirror.re) * scale, (mirror.im - own.im) * scale};
          if (is_own && m <= line.stored)
            wave(line, m) = has_wave(line, m) ? value : Complex<Real>{};
        });
  }

  const LineJob<Real>& job_;
  const GpuFft& fft_;
  const Slot* slots_;
  double2* roots_;
  Rows<Real> rows_;
  int slot_count_;
  bool takes_turns_;
  int slot_pitch_, row_pitch_;
};

// More would leave too few registers, and what spills then misses the small rest of the cache.
constexpr int most_line_threads = 512;

template <class Real, bool is_inverse, bool is_in_shared_memory>
__global__ __launch_bounds__(most_line_threads,
                             1) void lines_kernel(const __grid_constant__ LineJob<Real> job,
                                                  int blocks) {
  extern __shared__ double2 shared[];
  auto& header = *reinterpret_cast<Header*>(shared);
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
      header.slots[slot] = {field * job.field_waves + pair.waves,
                            pair.wave_stride,
                            static_cast<short>(pair.cutoff),
                            static_cast<short>(pair.stored),
                            field * job.field_points + pair.first,
                            pair.second - pair.first,
                            pair.is_lone};
    }
    __syncthreads();
    BlockFft<Real, is_inverse, is_in_shared_memory>(job, header, slots, chunk.takes_turns != 0)
        .run();
  } while (!is_in_shared_memory && (block += gridDim.x) < blocks);
}

}  // namespace taskrun::spectral
