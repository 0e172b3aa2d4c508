// A complex Fourier transform of any length as passes in place, for a CPU or a GPU.
//
// Term k starts at positions[k]. A pass of radix r joins r transforms of length `span`, which lie
// one after another, and the last leaves the sums of term k times exp(2 pi i k j / length) at j.
#pragma once

#include <vector>

#include "codelets/spectral/complex.hpp"

namespace taskrun::spectral {

// exp(2 pi i part / whole)
Complex<double> root_of_unity(long part, long whole);

template <class Real>
std::vector<Complex<Real>> rounded(const std::vector<Complex<double>>& exact) {
  std::vector<Complex<Real>> all;
  all.reserve(exact.size());
  for (const auto& [re, im] : exact) all.push_back({static_cast<Real>(re), static_cast<Real>(im)});
  return all;
}

// Any larger radix is a prime.
constexpr int largest_butterfly = 10;

struct FftPlan {
  struct Pass {
    int radix;
    int span;
  };

  explicit FftPlan(int length);

  // Of a pass's inputs 1 to `inputs`, each with `span` entries.
  static std::vector<Complex<double>> twiddles(Pass pass, int inputs);

  int length;
  std::vector<Pass> passes;  // the primes, largest first, then the butterflies, largest last
  std::vector<int> positions;
};

std::vector<int> radices_of(int length);

// With inputs and outputs in the order of the powers of a primitive root, the matrix of a prime
// transform has the entry roots[row + column] (Rader 1968).
struct PrimeCycle {
  explicit PrimeCycle(int prime);

  // The roots, continued to this many.
  [[nodiscard]] std::vector<Complex<double>> roots(int count) const;

  int prime;
  std::vector<int> powers;
};

}  // namespace taskrun::spectral
