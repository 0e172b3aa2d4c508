#include "codelets/optical/correlator.hpp"

#include <numeric>
#include <tuple>

#include "devices/optical/camera.hpp"

namespace taskrun::optical {

void Geometry::tile(const Optics& optics, std::int64_t fields) {
  if (is_astigmatic()) return;
  const auto rank = [fields](int wide, int high) {
    return std::tuple(divide_up(fields, std::int64_t{wide} * high), wide * high, high);
  };
  const int most_across = optics.panel_width / (2 * columns());
  for (int high = 1; 2 * high * rows() <= optics.panel_height; ++high)
    for (int wide = 1; wide <= most_across; ++wide)
      if ((optics.most_tiles == 0 || wide * high <= optics.most_tiles) &&
          rank(wide, high) < rank(across, down))
        std::tie(across, down) = std::pair(wide, high);
}

Correlator::Correlator(Device& cpu, const Optics& optics, Geometry geometry)
    : geometry_(std::move(geometry)),
      columns_(geometry_.columns()),
      lens_(cpu, geometry_.panel_columns(), geometry_.panel_rows()) {
  const std::vector<double> offsets = offsets_in_a_pixel(optics);
  for (const double offset : offsets) down_ramps_.push_back(lens_.y.ramp(offset));
  for (int tile = 0; tile < geometry_.across && !geometry_.is_astigmatic(); ++tile)
    for (const double offset : offsets)
      across_ramps_.push_back(lens_.x.ramp(2 * tile * columns_ + offset));
}

Plane Correlator::filter_for(const Plane& pattern) const {
  Plane filter = geometry_.is_astigmatic()
                     ? lens_.y.along_columns(pattern, Direction::direct, lens_.y.length())
                     : lens_(pattern, Direction::direct);
  for (Light& value : filter.values) value = std::conj(value);
  return filter;
}

Correlator::Response Correlator::mount(const Plane& shown_filter) const {
  Response response;
  for (const std::vector<Light>& ramp : down_ramps_)
    response.push_back(
        lens_.y.along_columns(scaled_rows(shown_filter, ramp), Direction::direct,
                              geometry_.down == 1 ? geometry_.rows() : lens_.y.length()));
  return response;
}

// It lacks the dark rows between the tiles.
Plane Correlator::frame() const {
  return {(2 * geometry_.across - 1) * columns_, geometry_.down * geometry_.rows()};
}

std::vector<double> Correlator::expose(const Response& response, const Plane& frame) const {
  const int width = geometry_.filter_columns();
  const int rows = geometry_.rows();
  const int height = lens_.y.length();
  const Plane waves = lens_.x.along_rows(frame, Direction::direct, width);
  std::vector<double> intensities(geometry_.is_astigmatic() ? geometry_.waves : geometry_.tiles());
  const auto points = static_cast<int>(response.size());
  for (const Plane& weights : response) {
    Plane lines(width, geometry_.down);
    for (int row = 0; row < waves.rows; ++row)
      for (int line = 0; line < lines.rows; ++line)
        add_products(
            &waves.at(row, 0),
            &weights.at(((row / rows - line) * 2 * rows + row % rows + height) % height, 0),
            &lines.at(line, 0), width);
    for (int wave = 0; wave < geometry_.waves; ++wave)
      intensities[wave] += std::norm(lines.at(0, wave)) / points;
    for (int line = 0; line < lines.rows; ++line)
      for (int point = 0; point < std::ssize(across_ramps_); ++point) {
        const std::vector<Light>& ramp = across_ramps_[point];
        const Light light =
            std::inner_product(ramp.begin(), ramp.end(), &lines.at(line, 0), Light());
        intensities[line * geometry_.across + point / points] +=
            std::norm(light) / (points * points);
      }
  }
  return intensities;
}

std::vector<Light> Correlator::exact(const Plane& pattern, std::span<const double> image) const {
  std::vector<Light> sums(std::max(geometry_.waves, 1));
  if (geometry_.is_astigmatic()) {
    Plane light = frame();
    draw(light, 0, [&](int index) { return image[index]; });
    const Plane waves = lens_.x.along_rows(light, Direction::direct, geometry_.waves);
    for (int row = 0; row < waves.rows; ++row)
      for (int wave = 0; wave < waves.columns; ++wave)
        sums[wave] += waves.at(row, wave) * std::conj(pattern.at(row, wave));
    return sums;
  }
  auto value = image.begin();
  for (int row = 0; row < geometry_.rows(); ++row)
    for (int column = 0; column < geometry_.lengths[row]; ++column)
      sums[0] += *value++ * std::conj(pattern.at(row, column));
  return sums;
}

}  // namespace taskrun::optical
