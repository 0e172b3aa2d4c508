#include "codelets/optical/lens.hpp"
#include "codelets/spectral/fft_simd.hpp"

namespace taskrun::optical {

// Each lane of a SIMD number takes a line. The direct transform swaps the parts of all numbers.
template <Isa isa, class Real>
void focus_on_cpu(const LensWork& work) {
  using Fft = spectral::SimdFft<isa, Real>;
  using Element = typename Fft::Element;
  constexpr int lanes = spectral::lanes_of<Real>(isa);
  const int real = work.direction == Direction::inverse ? 0 : 1;
  auto* const data = static_cast<Element*>(work.room);
  for (int first = 0; first < work.lines; first += lanes) {
    std::ptrdiff_t inputs[lanes], outputs[lanes];  // spare lanes repeat the last line
    for (int lane = 0; lane < lanes; ++lane) {
      const std::ptrdiff_t line = first + lane < work.lines ? first + lane : work.lines - 1;
      inputs[lane] = 2 * line * work.input.line_step;
      outputs[lane] = 2 * line * work.output.line_step;
    }
    for (int sample = 0; sample < work.fft.length; ++sample) {
      Element element{};
      if (sample < work.input.samples) {
        const auto* const from =
            reinterpret_cast<const Real*>(work.from + sample * work.input.sample_step);
        TASKRUN_UNROLL
        for (int lane = 0; lane < lanes; ++lane) {
          element.re[lane] = from[inputs[lane] + real];
          element.im[lane] = from[inputs[lane] + 1 - real];
        }
      }
      data[work.fft.positions[sample]] = element;
    }
    spectral::Errands<isa> none;
    Fft::transform(work.fft, data, data + work.fft.length, none);
    for (int sample = 0; sample < work.output.samples; ++sample) {
      auto* const to = reinterpret_cast<Real*>(work.to + sample * work.output.sample_step);
      TASKRUN_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        to[outputs[lane] + real] = data[sample].re[lane];
        to[outputs[lane] + 1 - real] = data[sample].im[lane];
      }
    }
  }
}

template <Isa isa, class Real>
void add_products_on_cpu(const Real* a, const Real* b, Real* sums, int count) {
#pragma omp simd
  for (int at = 0; at < 2 * count; at += 2) {
    sums[at] += a[at] * b[at] - a[at + 1] * b[at + 1];
    sums[at + 1] += a[at] * b[at + 1] + a[at + 1] * b[at];
  }
}

template void focus_on_cpu<Isa::TASKRUN_ISA, double>(const LensWork&);
template void add_products_on_cpu<Isa::TASKRUN_ISA>(const double*, const double*, double*, int);

}  // namespace taskrun::optical
