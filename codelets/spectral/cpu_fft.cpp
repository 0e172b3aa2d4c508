#include "codelets/spectral/cpu_fft.hpp"

#include <cmath>
#include <complex>

namespace taskrun::spectral {
namespace {

// All costs are about cycles for each number, as measured on Zen 3.
struct PrimeMethod {
  double cost;
  int convolution = 0;  // its length; 0: a product with the matrix
};

PrimeMethod method_for(int prime);

double cost_of(int length) {
  double cost = 0;
  for (const int radix : radices_of(length))
    cost += radix > largest_butterfly ? method_for(radix).cost : 2.2 + 0.3 * radix;
  return cost;
}

PrimeMethod method_for(int prime) {
  PrimeMethod best{6 + 0.55 * prime};
  const auto consider = [&](int length) {
    const double cost = 6 + (2 * cost_of(length) + 3) * length / prime;
    if (cost < best.cost) best = {cost, length};
  };
  constexpr int least_worthwhile = 29;
  if (prime < least_worthwhile) return best;
  consider(prime - 1);
  for (int padded = 2 * prime - 2; 2 * padded < 5 * prime; padded += 2)
    if (radices_of(padded).front() <= largest_butterfly) consider(padded);
  return best;
}

// In double, for tables alone.
std::vector<Complex<double>> spectrum_of(const std::vector<Complex<double>>& terms) {
  const FftPlan plan(static_cast<int>(terms.size()));
  std::vector<std::complex<double>> values(terms.size());
  for (size_t k = 0; k < terms.size(); ++k) values[plan.positions[k]] = {terms[k].re, terms[k].im};
  std::vector<Complex<double>> roots(terms.size());
  for (int k = 0; k < plan.length; ++k) roots[k] = root_of_unity(k, plan.length);
  for (const auto [radix, span] : plan.passes) {
    std::vector<std::complex<double>> joined(values.size());
    const long size = long{radix} * span;
    for (long at = 0; at < plan.length; ++at) {
      for (long input = 0; input < radix; ++input) {
        const Complex<double> root = roots[input * at % size * (plan.length / size)];
        joined[at] +=
            values[at - at % size + input * span + at % span] * std::complex(root.re, root.im);
      }
    }
    values = std::move(joined);
  }
  for (size_t k = 0; k < terms.size(); ++k)
    roots[k] = {values[k].real() / plan.length, values[k].imag() / plan.length};
  return roots;
}

}  // namespace

template <class Real>
void CpuFfts<Real>::add_prime(CpuPass<Real>& pass) {
  const int prime = pass.radix;
  if (!primes_.contains(prime)) {
    const PrimeCycle cycle(prime);
    CpuPass<Real> made{
        .radix = prime, .span = 1, .twiddles = nullptr, .powers = tables_.add(cycle.powers)};
    if (const int length = method_for(prime).convolution) {
      std::vector<Complex<double>> roots = cycle.roots(std::min(length, 2 * prime - 3));
      roots.resize(length);
      made.roots = tables_.add(rounded<Real>(spectrum_of(roots)));
      made.convolution = &fft(length);
    } else {
      made.roots = tables_.add(rounded<Real>(cycle.roots(prime + quad)));
    }
    primes_.emplace(prime, made);
  }
  const CpuPass<Real>& known = primes_.at(prime);
  pass = {prime, pass.span, pass.twiddles, known.powers, known.roots, known.convolution};
}

template <class Real>
const CpuFft<Real>& CpuFfts<Real>::fft(int length) {
  if (const auto known = ffts_.find(length); known != ffts_.end()) return known->second;
  FftPlan plan(length);
  std::vector<CpuPass<Real>> passes;
  int spare = 0;
  for (const FftPlan::Pass& planned : plan.passes) {
    const int inputs = planned.radix - 1;
    const std::vector<Complex<double>> by_input = FftPlan::twiddles(planned, inputs);
    std::vector<Complex<double>> twiddles(by_input.size());
    for (size_t index = 0; index < twiddles.size(); ++index)
      twiddles[index] = by_input[index % inputs * planned.span + index / inputs];
    CpuPass<Real>& pass = passes.emplace_back(
        CpuPass<Real>{planned.radix, planned.span, tables_.add(rounded<Real>(twiddles))});
    if (pass.radix <= largest_butterfly) continue;
    add_prime(pass);
    const CpuFft<Real>* const inner = pass.convolution;
    spare = std::max(spare, inner == nullptr ? pass.radix : 2 * inner->length + inner->spare);
  }
  const auto count = static_cast<int>(passes.size());
  return ffts_[length] = {length, count, tables_.add(std::move(passes)),
                          tables_.add(std::move(plan.positions)), spare};
}

template <class Real>
CpuLine<Real> CpuFfts<Real>::line(int length) {
  if (length % quad != 0) return {&fft(length), nullptr};
  if (const auto known = lines_.find(length); known != lines_.end()) return known->second;
  std::vector<Real> turns;
  for (long k = 0; k <= length / 8; ++k) {
    turns.resize(turns.size() + 2 * size_t{quad});
    for (int point = 0; point < quad; ++point) {
      const Complex<double> root = root_of_unity(point * k, length);
      turns[2 * k * quad + point] = static_cast<Real>(root.re);
      turns[(2 * k + 1) * quad + point] = static_cast<Real>(root.im);
    }
  }
  return lines_[length] = {&fft(length / quad), tables_.add(std::move(turns))};
}

template class CpuFfts<float>;
template class CpuFfts<double>;

}  // namespace taskrun::spectral
