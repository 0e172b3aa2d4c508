// What a CPU's SIMD kernels get of Fourier transforms: plain tables, which are the same for every
// instruction set.
#pragma once

#include <map>

#include "codelets/spectral/fft_plan.hpp"
#include "codelets/spectral/lines.hpp"
#include "devices/cpu/isa.hpp"

namespace taskrun::spectral {

// A SIMD number is one or more quads.
constexpr int quad = 4;

template <class Real>
constexpr int lanes_of(Isa isa) {
  return std::max<int>(quad, static_cast<int>(register_bytes(isa) / sizeof(Real)));
}

template <class Real>
struct CpuFft;

template <class Real>
struct CpuPass {
  int radix, span;
  const Complex<Real>* twiddles;  // by position in the span, and then by input from 1
  // For a prime. Its roots are a matrix, or else the spectrum of a convolution.
  const int* powers = nullptr;
  const Complex<Real>* roots = nullptr;
  const CpuFft<Real>* convolution = nullptr;
};

template <class Real>
struct CpuFft {
  int length;
  int pass_count;
  const CpuPass<Real>* passes;
  const int* positions;
  int spare;  // complex SIMD numbers that its primes need
};

// If 4 divides a line's length, a quad holds four neighbouring points, and the transform is a
// quarter as long. Otherwise a quad holds four lines.
template <class Real>
struct CpuLine {
  const CpuFft<Real>* fft;
  const Real*
      turns;  // by wavenumber up to an eighth of the length: a quad each of cosines and sines
};

template <class Real>
struct LineWork {
  Direction direction;
  const LinePair* pairs;
  const CpuLine<Real>* plans;  // by pair
  int pair_count;
  LineData<Real> data;
  std::int64_t field_points, field_waves;
  bool are_interleaved;
  void* room;  // for the transform's length and its spare
};

template <Isa isa, class Real>
void transform_lines_on_cpu(const LineWork<Real>& work);

// Makes and keeps the tables.
template <class Real>
class CpuFfts {
 public:
  explicit CpuFfts(Device& cpu) : tables_(cpu) {}

  CpuLine<Real> line(int length);
  const CpuFft<Real>& fft(int length);

 private:
  void add_prime(CpuPass<Real>& pass);

  Tables tables_;
  std::map<int, CpuFft<Real>> ffts_;
  std::map<int, CpuPass<Real>> primes_;
  std::map<int, CpuLine<Real>> lines_;
};

}  // namespace taskrun::spectral
