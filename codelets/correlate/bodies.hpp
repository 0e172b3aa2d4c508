// What a correlation by Fourier transforms needs around them, on the rows pattern.
#pragma once

#include "codelets/correlate/direct.hpp"
#include "codelets/spectral/complex.hpp"
#include "devices/patterns/rows.hpp"

namespace taskrun::correlate {

// A plane with room for all that the window meets.
template <class Real>
struct Padded {
  Window window;
  int columns, rows;
  Real* values;

  TASKRUN_INLINE int length(int) const { return columns; }
  TASKRUN_INLINE Real& at(std::int64_t field, int y, int x) const {
    return values[(field * rows + y) * columns + x];
  }
};

template <class Real>
struct PadImage : Padded<Real> {
  const Real* image;

  TASKRUN_INLINE void operator()(std::int64_t field, int y, int x) const {
    const Window& window = this->window;
    const int row = window.source(y - window.above(), window.ny);
    const int column = window.source(x - window.left(), window.nx);
    this->at(field, y, x) =
        row < 0 || column < 0 ? 0 : image[(field * window.ny + row) * window.nx + column];
  }
};

// Backwards from the origin, and with the factor that the transforms leave.
template <class Real>
struct PadPattern : Padded<Real> {
  const Real* pattern;

  TASKRUN_INLINE void operator()(std::int64_t, int y, int x) const {
    const int row = y == 0 ? 0 : this->rows - y;
    const int column = x == 0 ? 0 : this->columns - x;
    this->at(0, y, x) = row < this->window.height && column < this->window.width
                            ? pattern[this->window.tap(row, column)] * this->rows * this->columns
                            : 0;
  }
};

// A wave holds the transforms along y of the real and the imaginary part of that along x.
template <class Real>
struct MultiplyWaves {
  using Number = spectral::Complex<Real>;

  int waves, rows;
  Number* spectra;
  const Number* filter;

  TASKRUN_INLINE int length(int) const { return waves; }
  TASKRUN_INLINE void operator()(std::int64_t field, int m, int n) const {
    Number* const own = spectra + 2 * ((field * rows + m) * waves + n);
    const Number* const other = filter + 2 * (m * waves + n);
    const Number real = own[0] * other[0] - own[1] * other[1];
    own[1] = own[0] * other[1] + own[1] * other[0];
    own[0] = real;
  }
};

template <class Real>
struct Crop {
  Padded<Real> padded;
  int rows;
  Real* result;

  TASKRUN_INLINE int length(int) const { return padded.window.nx; }
  TASKRUN_INLINE void operator()(std::int64_t field, int y, int x) const {
    result[(field * rows + y) * padded.window.nx + x] = padded.at(field, y, x);
  }
};

// A CPU takes whole SIMD numbers of pixels, in the place of the rows pattern's single ones.
template <Isa isa, class Real>
void sum_rows_on_cpu(const DirectSums<Real>& body, std::int64_t field, BlockRange image_rows);
// A GPU takes tiles through its shared memory.
template <class Real>
void sum_tiles_on_cuda(const DirectSums<Real>& body, BlockRange fields, Stream stream);

}  // namespace taskrun::correlate

#define TASKRUN_CORRELATE_BODIES(ON_DEVICE) \
  ON_DEVICE(correlate::PadImage);           \
  ON_DEVICE(correlate::PadPattern);         \
  ON_DEVICE(correlate::MultiplyWaves);      \
  ON_DEVICE(correlate::Crop)
