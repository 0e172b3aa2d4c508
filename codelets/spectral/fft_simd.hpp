// The passes of a transform, on whole SIMD numbers. Only for files compiled once per instruction
// set.
#pragma once

#include "codelets/spectral/butterflies.hpp"
#include "codelets/spectral/quads.hpp"

namespace taskrun::spectral {

// Memory that the next transform will need. The passes ask for it bit by bit, so that it arrives
// while they compute.
template <Isa isa>
struct Errands {
  static constexpr int cache_line = 64;

  const char* first = nullptr;  // two runs of the same length
  const char* second = nullptr;
  const char* end = nullptr;

  TASKRUN_INLINE void run(int lines) {
    if (first >= end) return;
    TASKRUN_UNROLL
    for (int line = 0; line < lines; ++line, first += cache_line, second += cache_line) {
      __builtin_prefetch(first, 0, 2);
      __builtin_prefetch(second, 0, 2);
    }
  }
};

template <Isa isa, class Real>
class SimdFft {
 public:
  using Number = typename Quads<isa, Real>::Number;
  using Element = Complex<Number>;

  // The spare lies behind the data.
  static void transform(const CpuFft<Real>& fft, Element* data, Element* spare,
                        Errands<isa>& errands) {
    for (const CpuPass<Real>* pass = fft.passes; pass < fft.passes + fft.pass_count; ++pass) {
      if (pass->radix > largest_butterfly) {
        primes(*pass, data, data + fft.length, spare, errands);
        continue;
      }
      with_radix(pass->radix, [&](auto radix) {
        if (pass->span == 1)
          butterflies<radix.size, false>(*pass, data, data + fft.length, errands);
        else
          butterflies<radix.size, true>(*pass, data, data + fft.length, errands);
      });
    }
  }

 private:
  template <int radix, bool has_twiddles>
  [[gnu::noinline]] static void butterflies(const CpuPass<Real>& pass, Element* data,
                                            const Element* end, Errands<isa>& shared_errands) {
    const std::ptrdiff_t span = has_twiddles ? pass.span : 1;
    const Complex<Real>* const first_twiddles = pass.twiddles;
    Errands<isa> errands = shared_errands;
    for (; data < end; data += span * (radix - 1)) {
      const Complex<Real>* twiddles = first_twiddles;
      for (const Element* const stop = data + span; data < stop; ++data, twiddles += radix - 1) {
        errands.run((radix + 4) / 5);
        Element x[radix];
        TASKRUN_UNROLL
        for (int input = 0; input < radix; ++input)
          x[input] = has_twiddles && input > 0 ? data[input * span] * twiddles[input - 1]
                                               : data[input * span];
        butterfly<Real>(x);
        TASKRUN_UNROLL
        for (int output = 0; output < radix; ++output) data[output * span] = x[output];
      }
    }
    shared_errands = errands;
  }

  [[gnu::noinline]] static void primes(const CpuPass<Real>& pass, Element* data, const Element* end,
                                       Element* spare, Errands<isa>& errands) {
    const std::ptrdiff_t span = pass.span;
    for (; data < end; data += span * pass.radix) {
      for (std::ptrdiff_t k = 0; k < span; ++k) {
        for (int input = 1; k > 0 && input < pass.radix; ++input)
          data[k + input * span] =
              data[k + input * span] * pass.twiddles[k * (pass.radix - 1) + input - 1];
        if (pass.convolution != nullptr)
          convolve(pass, data + k, spare, errands);
        else
          multiply(pass, data + k, spare, errands);
      }
    }
  }

  // Mirrored inputs share a cosine and a sine, and so do mirrored outputs.
  static TASKRUN_INLINE void multiply(const CpuPass<Real>& pass, Element* data, Element* pairs,
                                      Errands<isa>& errands) {
    constexpr int outputs = 3;  // at a time, which fills the registers
    const std::ptrdiff_t span = pass.span;
    const std::ptrdiff_t half = pass.radix / 2;
    const int* const powers = pass.powers;
    Element* const mirror = data + pass.radix * span;
    const Element first = *data;
    Element total = first;
    for (std::ptrdiff_t input = 0; input < half; ++input) {
      const Element a = data[powers[input] * span];
      const Element b = mirror[-powers[input] * span];
      pairs[2 * input] = a + b;
      pairs[2 * input + 1] = a - b;
      total = total + (a + b);
    }
    *data = total;
    for (std::ptrdiff_t output = 0; output < half; output += outputs) {
      errands.run(outputs);
      Element even[outputs], odd[outputs];
      TASKRUN_UNROLL
      for (int i = 0; i < outputs; ++i) {
        even[i] = first;
        odd[i] = Element{};
      }
      const Complex<Real>* roots = pass.roots + output;
      for (const Element* pair = pairs; pair < pairs + 2 * half; pair += 2, ++roots) {
        asm("" : "+r"(roots));  // or the compiler keeps roots for the next turn, and spills sums
        TASKRUN_UNROLL
        for (int i = 0; i < outputs; ++i)
          even[i] = even[i] + Element{pair[0].re * roots[i].re, pair[0].im * roots[i].re};
        TASKRUN_UNROLL
        for (int i = 0; i < outputs; ++i)
          odd[i] = odd[i] + Element{pair[1].re * roots[i].im, pair[1].im * roots[i].im};
      }
      TASKRUN_UNROLL
      for (int i = 0; i < outputs; ++i)
        if (output + i < half)
          turn(even[i], odd[i], data[powers[output + i] * span],
               mirror[-powers[output + i] * span]);
    }
  }

  // Rader's method. All three transforms have one sign, so the inputs and outputs go backwards.
  static void convolve(const CpuPass<Real>& pass, Element* data, Element* spare,
                       Errands<isa>& errands) {
    const CpuFft<Real>& fft = *pass.convolution;
    const std::ptrdiff_t span = pass.span;
    const int length = fft.length;
    const int cycle = pass.radix - 1;
    const int* const powers = pass.powers;
    const int* const positions = fft.positions;
    const Complex<Real>* const roots = pass.roots;
    Element* const inputs = spare;
    Element* const outputs = spare + length;

    inputs[0] = data[span];
    for (int k = 1; k <= length - cycle; ++k) inputs[positions[k]] = Element{};
    for (int k = 1; k < cycle; ++k) inputs[positions[length - k]] = data[powers[k] * span];
    transform(fft, inputs, outputs + length, errands);
    outputs[0] = inputs[0] * roots[0] + *data;
    *data = *data + inputs[0];
    for (int k = 1; k < length; ++k) outputs[positions[length - k]] = inputs[k] * roots[k];
    transform(fft, outputs, outputs + length, errands);
    for (int k = 0; k < cycle; ++k) data[powers[k] * span] = outputs[k];
  }
};

}  // namespace taskrun::spectral
