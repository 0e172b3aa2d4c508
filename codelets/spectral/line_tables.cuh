// The plans and tables of a GPU's Fourier transforms, on their way there.
#pragma once

#include <numeric>

#include "codelets/spectral/prime_pass.cuh"

namespace taskrun::spectral {

class LineTables {
 public:
  std::vector<GpuFft> ffts;
  std::vector<Complex<double>> twiddles;
  std::vector<uint2> positions;
  std::vector<int> places;
  std::vector<double2> roots;

  // Gives its place in `ffts`. The caller chooses the strips of its primes.
  int add(int length) {
    FftPlan plan(length);
    if (plan.passes.empty() || plan.passes.back().radix > largest_butterfly)
      plan.passes.push_back({1, length});
    const FftPlan::Pass last = plan.passes.back();
    GpuFft fft{};
    fft.length = length;
    fft.rows = last.radix;
    fft.row_length = Divisor(last.span);
    fft.roots = static_cast<int>(roots.size());
    std::vector<int> points{0};
    for (const FftPlan::Pass pass : std::span(plan.passes).first(plan.passes.size() - 1))
      fft.passes[fft.pass_count++] = add_pass(pass.radix, fft, points, plan.positions);
    // Two items of a prime pass share a turn at the banks, with four neighbouring places each.
    fft.pitch = fft.has_primes() ? (last.span + 3) / 8 * 8 + 4 : last.span | 1;
    fft.places = append(places, fft.has_primes() ? inverse_of(points) : std::vector<int>());
    fft.twiddles = append(twiddles, FftPlan::twiddles(last, 1));
    fft.positions = static_cast<int>(positions.size());
    const auto packed = [&](int k) {
      const auto position = static_cast<unsigned>(plan.positions[k % length]);
      return position / last.span << position_bits | position % last.span;
    };
    for (int m = 0; m <= length / 2; ++m) positions.push_back({packed(m), packed(length - m)});
    return append(ffts, {fft});
  }

 private:
  // Gives where the entries start.
  template <class Entry>
  static int append(std::vector<Entry>& table, const std::vector<Entry>& entries) {
    table.insert(table.end(), entries.begin(), entries.end());
    return static_cast<int>(table.size() - entries.size());
  }

  static std::vector<int> inverse_of(const std::vector<int>& permutation) {
    std::vector<int> inverse(permutation.size());
    for (int index = 0; index < std::ssize(permutation); ++index)
      inverse[permutation[index]] = index;
    return inverse;
  }

  // `points` has the point at each place of the pass's span, and then of the next one's. The terms'
  // positions follow the order of its inputs.
  GpuPass add_pass(int radix, GpuFft& fft, std::vector<int>& points, std::vector<int>& terms) {
    const auto span = static_cast<int>(points.size());
    GpuPass pass{};
    pass.radix = radix;
    pass.span = Divisor(span);
    pass.butterflies = Divisor(fft.row_length.value / radix);
    pass.twiddles = static_cast<int>(twiddles.size());
    pass.roots = fft.root_count;
    std::vector<int> order(radix);
    std::iota(order.begin(), order.end(), 0);
    if (pass.is_prime()) {
      const PrimeCycle cycle(radix);
      order = cycle.powers;
      order.push_back(0);
      for (const auto& [re, im] : cycle.roots(roots_of_prime(radix))) roots.push_back({re, im});
      fft.root_count += roots_of_prime(radix);
    }
    std::vector<int> joined;
    for (const int number : order)
      for (const int point : points) {
        joined.push_back(number * span + point);
        if (span > 1 && (pass.is_prime() || number == 1))
          twiddles.push_back(root_of_unity(long{number} * point, long{span} * radix));
      }
    points = std::move(joined);
    const std::vector<int> place_of = inverse_of(order);
    for (int& position : terms) {
      const int input = position / span % radix;
      position += (place_of[input] - input) * span;
    }
    return pass;
  }
};

}  // namespace taskrun::spectral
