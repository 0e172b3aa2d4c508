// An output's values as a picture.
#pragma once

#include <string>

#include "graphs/problem.hpp"
#include "runtime/ranks/pieces.hpp"

namespace taskrun {

// A field on a Gaussian grid becomes a map, spherical harmonics a triangle of magnitudes, and a
// limited area or a buffer of several rows a rectangle.
bool is_drawable(const Problem& problem, int buffer);
// Its fields, or the levels of a grid's points.
std::int64_t drawable_fields(const Problem& problem, int buffer);

struct Picture {
  std::string png;  // with a scale under it
  std::string axes;
};

// `field` counts from 0, and only matters for a buffer of fields.
Picture draw(const Collector& outputs, int buffer, std::int64_t field, int width);

}  // namespace taskrun
