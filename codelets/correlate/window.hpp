// Which pixels of an image a pattern meets. FPGA kernels use it too, so it is C++14.
#pragma once

namespace taskrun {
namespace correlate {

struct Window {
  int nx, ny;         // of the image
  int width, height;  // of the pattern, which is no larger
  bool is_flipped;    // a convolution
  bool is_periodic;   // else the image is zero beyond its edges

  // The pixels that it reaches before the result's own.
  constexpr int left() const { return (is_flipped ? width - 1 : width) / 2; }
  constexpr int above() const { return (is_flipped ? height - 1 : height) / 2; }

  // The place in the pattern of the weight that meets that pixel of the window.
  constexpr int tap(int row, int column) const {
    return is_flipped ? (height - row) * width - 1 - column : row * width + column;
  }

  // The pixel that stands at an index along an axis, or -1 for a zero.
  constexpr int source(int index, int size) const {
    return index >= 0 && index < size ? index : is_periodic ? (index + size) % size : -1;
  }
};

}  // namespace correlate
}  // namespace taskrun
