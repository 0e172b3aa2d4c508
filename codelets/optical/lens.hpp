// A lens takes the Fourier transform of the light. Two cylindrical ones make a round one.
#pragma once

#include "codelets/spectral/cpu_fft.hpp"
#include "devices/optical/plane.hpp"

namespace taskrun::optical {

using spectral::Direction;

// Neither direction scales. Lines that are shorter than the lens are dark beyond their ends, and
// only so many samples of each are kept.
class CylindricalLens {
 public:
  CylindricalLens(Device& cpu, int length);

  [[nodiscard]] int length() const { return fft_.length; }
  [[nodiscard]] Plane along_rows(const Plane& light, Direction direction, int kept) const;
  [[nodiscard]] Plane along_columns(const Plane& light, Direction direction, int kept) const;
  // By frequency: the factors that scale the inverse transform, and move `place` to its start.
  [[nodiscard]] std::vector<Light> ramp(double place) const;

 private:
  spectral::CpuFfts<double> ffts_;
  const spectral::CpuFft<double>& fft_;
};

struct Lens {
  Lens(Device& cpu, int columns, int rows) : x(cpu, columns), y(cpu, rows) {}

  [[nodiscard]] Plane operator()(const Plane& light, Direction direction) const {
    return y.along_columns(x.along_rows(light, direction, x.length()), direction, y.length());
  }

  CylindricalLens x, y;
};

// sums += a b, for each of `count`.
void add_products(const Light* a, const Light* b, Light* sums, int count);

// Multiplies each row by its factor, or each column.
Plane scaled_rows(Plane plane, const std::vector<Light>& factors);
Plane scaled_columns(Plane plane, const std::vector<Light>& factors);

struct LensWork {
  struct Side {
    int samples;
    std::ptrdiff_t line_step, sample_step;
  };

  const spectral::CpuFft<double>& fft;
  Direction direction;
  int lines;
  const Light* from;
  Side input;
  Light* to;
  Side output;
  void* room;
};

template <Isa isa, class Real>
void focus_on_cpu(const LensWork& work);
template <Isa isa, class Real>
void add_products_on_cpu(const Real* a, const Real* b, Real* sums, int count);

}  // namespace taskrun::optical
