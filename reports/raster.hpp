// Numbers as the colours of a PNG image.
#pragma once

#include <string>
#include <vector>

namespace taskrun {

struct Raster {
  int width, height;
  std::vector<double> values{};  // row after row, from the top; what is not finite stays white
  int rule_step = 0;             // pixels between dotted lines; 0: none
};

// With a scale under it, which is centred on zero if both signs are strong.
std::string png_of(const Raster& raster);

}  // namespace taskrun
