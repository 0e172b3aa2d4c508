#include "codelets/spectral/fft_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace taskrun::spectral {
namespace {

// The fewest butterflies, and of those the most even, in rising order.
std::vector<int> butterflies_of(int length, int largest) {
  std::vector<int> best;
  const auto rank = [](const std::vector<int>& radices) {
    return std::pair(radices.size(), std::accumulate(radices.begin(), radices.end(), 0));
  };
  for (int radix = largest; radix >= 2; --radix) {
    if (length % radix != 0) continue;
    std::vector<int> radices = butterflies_of(length / radix, radix);
    if (radices.empty() && radix != length) continue;
    radices.push_back(radix);
    if (best.empty() || rank(radices) < rank(best)) best = radices;
  }
  return best;
}

}  // namespace

Complex<double> root_of_unity(long part, long whole) {
  // Within an eighth of a turn, the angle's own rounding does no harm.
  const long quarters = (8 * (part % whole) + whole) / (2 * whole);
  const double angle = std::numbers::pi / 2 *
                       static_cast<double>(4 * (part % whole) - quarters * whole) /
                       static_cast<double>(whole);
  Complex<double> root{std::cos(angle), std::sin(angle)};
  for (long turn = 0; turn < quarters; ++turn) root = {-root.im, root.re};
  return root;
}

std::vector<int> radices_of(int length) {
  std::vector<int> radices;
  int smooth = 1;
  for (int factor = 2; length > 1; ++factor) {
    if (factor * factor > length) factor = length;
    for (; length % factor == 0; length /= factor) {
      if (factor > largest_butterfly)
        radices.insert(radices.begin(), factor);
      else
        smooth *= factor;
    }
  }
  for (const int radix : butterflies_of(smooth, largest_butterfly)) radices.push_back(radix);
  return radices;
}

FftPlan::FftPlan(int length) : length(length), positions{0} {
  for (const int radix : radices_of(length)) {
    const auto span = static_cast<int>(positions.size());
    passes.push_back({radix, span});
    std::vector<int> joined;
    joined.reserve(positions.size() * radix);
    for (const int position : positions)
      for (int input = 0; input < radix; ++input) joined.push_back(position + input * span);
    positions = std::move(joined);
  }
}

std::vector<Complex<double>> FftPlan::twiddles(Pass pass, int inputs) {
  std::vector<Complex<double>> all;
  all.reserve(static_cast<size_t>(inputs) * pass.span);
  for (long input = 1; input <= inputs; ++input)
    for (long k = 0; k < pass.span; ++k)
      all.push_back(root_of_unity(input * k, long{pass.span} * pass.radix));
  return all;
}

PrimeCycle::PrimeCycle(int prime) : prime(prime) {
  for (int base = 2; std::ssize(powers) < prime - 1; ++base) {
    powers = {1};
    for (int power = base; power != 1; power = power * base % prime) powers.push_back(power);
  }
}

std::vector<Complex<double>> PrimeCycle::roots(int count) const {
  std::vector<Complex<double>> all(count);
  for (size_t index = 0; index < all.size(); ++index)
    all[index] = root_of_unity(powers[index % powers.size()], prime);
  return all;
}

}  // namespace taskrun::spectral
