// The light's way from the input panel through a lens, a filter and a lens to the camera, for a
// camera that reads only the zero shift of each image.
//
// A 4f correlator shows images side by side, each padded to twice its size, and reads one sample
// for each. An astigmatic processor leaves out the last lens along the rows, and reads a sample for
// each wavenumber.
#pragma once

#include <span>

#include "codelets/optical/lens.hpp"
#include "graphs/optics.hpp"

namespace taskrun::optical {

struct Geometry {
  std::vector<int> lengths;  // of an image's rows; the rest of its rectangle is dark
  int waves = 0;             // that an astigmatic processor reads; 0 for a 4f correlator
  int across = 1, down = 1;  // tiles

  [[nodiscard]] bool is_astigmatic() const { return waves > 0; }
  [[nodiscard]] int rows() const { return static_cast<int>(lengths.size()); }
  [[nodiscard]] int columns() const { return *std::max_element(lengths.begin(), lengths.end()); }
  [[nodiscard]] int tiles() const { return across * down; }
  [[nodiscard]] int panel_columns() const { return (is_astigmatic() ? 1 : 2 * across) * columns(); }
  [[nodiscard]] int panel_rows() const { return 2 * down * rows(); }
  // A stop behind the last wavenumber blocks the others.
  [[nodiscard]] int filter_columns() const { return is_astigmatic() ? waves + 1 : panel_columns(); }

  // The arrangement of the fewest frames, and then of the fewest pixels.
  void tile(const Optics& optics, std::int64_t fields);
};

// The rows of an image, one after another.
using Image = std::vector<double>;

class Correlator {
 public:
  // A filter with the lenses along the columns on both its sides, for each height in a camera's
  // pixel. They are linear, so this holds for every frame.
  using Response = std::vector<Plane>;

  Correlator(Device& cpu, const Optics& optics, Geometry geometry);

  [[nodiscard]] const Geometry& geometry() const { return geometry_; }

  // A pattern has an image's rectangle; or in an astigmatic processor, a column for each
  // wavenumber.
  [[nodiscard]] Plane filter_for(const Plane& pattern) const;
  [[nodiscard]] Response mount(const Plane& shown_filter) const;

  // All dark.
  [[nodiscard]] Plane frame() const;
  // Each pixel of the tile takes value(its index in an image).
  template <class Value>
  void draw(Plane& frame, int tile, const Value& value) const {
    int index = 0;
    for (int row = 0; row < geometry_.rows(); ++row) {
      Light* const to = &frame.at(tile / geometry_.across * geometry_.rows() + row,
                                  tile % geometry_.across * 2 * columns_);
      for (int column = 0; column < geometry_.lengths[row]; ++column) to[column] = value(index++);
    }
  }

  // The intensities at the camera: by tile, or by wavenumber.
  [[nodiscard]] std::vector<double> expose(const Response& response, const Plane& frame) const;
  // What perfect optics would have there as amplitudes, for one image.
  [[nodiscard]] std::vector<Light> exact(const Plane& pattern, std::span<const double> image) const;

 private:
  Geometry geometry_;
  int columns_;
  Lens lens_;
  // To each point in the camera's pixels: along the columns, and for each tile along the rows.
  std::vector<std::vector<Light>> down_ramps_, across_ramps_;
};

}  // namespace taskrun::optical
