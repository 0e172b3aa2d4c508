#include "reports/picture.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <unordered_map>

#include "graphs/spectra.hpp"
#include "reports/raster.hpp"

namespace taskrun {
namespace {

using Values = std::function<double(std::int64_t row, std::int64_t point)>;

// Both coordinates run from 0 to 1, from the top left.
template <class ValueAt>
Raster sampled(int width, int height, const ValueAt& value_at) {
  Raster raster{width, height};
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x)
      raster.values.push_back(value_at((x + 0.5) / width, (y + 0.5) / height));
  return raster;
}

std::int64_t index_at(double part, std::int64_t count) {
  return static_cast<std::int64_t>(part * static_cast<double>(count));
}

Raster map_of(Grid grid, const Values& values, std::int64_t field, int width) {
  std::vector<int> lengths = grid.lengths();
  std::vector<double> from_pole;  // degrees
  for (const Latitude& latitude : grid.latitudes()) from_pole.push_back(90 - latitude.degrees());
  for (int row = grid.rows() - 1; row >= 0; --row) {
    lengths.push_back(lengths[row]);
    from_pole.push_back(180 - from_pole[row]);
  }
  std::vector<std::int64_t> starts{0};
  for (const int length : lengths) starts.push_back(starts.back() + length);
  const auto along = [&](std::ptrdiff_t row, double x) {
    const double place = (x + 0.5) * lengths[row];  // Greenwich is in the middle
    const auto west = static_cast<std::int64_t>(place);
    return std::lerp(values(starts[row] + west % lengths[row], field),
                     values(starts[row] + (west + 1) % lengths[row], field),
                     place - std::floor(place));
  };
  Raster raster = sampled(width, width / 2, [&](double x, double y) {
    const std::ptrdiff_t south =
        std::upper_bound(from_pole.begin() + 1, from_pole.end() - 1, 180 * y) - from_pole.begin();
    const double share =
        (180 * y - from_pole[south - 1]) / (from_pole[south] - from_pole[south - 1]);
    return std::lerp(along(south - 1, x), along(south, x), std::clamp(share, 0.0, 1.0));
  });
  raster.rule_step = width / 12;
  return raster;
}

Raster triangle_of(int truncation, const Values& values, std::int64_t field, int width) {
  return sampled(width, width / 2, [&](double x, double y) {
    const auto n = static_cast<int>(index_at(x, truncation + 1));
    const auto m = static_cast<int>(index_at(1 - y, truncation + 1));
    if (m > n) return double{NAN};
    const std::int64_t at = start_of_order(m, truncation) + std::int64_t{2} * (n - m);
    return std::log10(std::hypot(values(at, field), values(at + 1, field)));
  });
}

// Its fields are lines, since their last dimension is omitted.
bool is_one_plane(const Problem& problem, int buffer) {
  const Buffer& declared = problem.buffers[buffer];
  return declared.omitted_axis == 2 && problem.file_dimensions(buffer).size() == 2;
}

}  // namespace

bool is_drawable(const Problem& problem, int buffer) {
  const Buffer& declared = problem.buffers[buffer];
  return problem.horizontal(buffer) != nullptr || problem.nodes(buffer) != nullptr ||
         declared.dimensions.size() > (declared.is_fields ? 2 : 1);
}

std::int64_t drawable_fields(const Problem& problem, int buffer) {
  const Extent extent = problem.extent(buffer);
  if (problem.nodes(buffer) != nullptr) return extent.rows;
  return problem.buffers[buffer].is_fields && !is_one_plane(problem, buffer) ? extent.points : 1;
}

namespace {

Picture picture_of(const Problem& problem, int buffer, const Values& values, std::int64_t field,
                   int width, std::string (*encode)(const Raster&)) {
  const Extent extent = problem.extent(buffer);
  constexpr const char* map_caption = "180 W to 180 E, with dots every 30 degrees";
  if (const Dimension* const nodes = problem.nodes(buffer)) {
    const Values turned = [&](std::int64_t node, std::int64_t row) { return values(row, node); };
    return {encode(map_of(nodes->grid.value(), turned, field, width)), map_caption};
  }
  if (const Dimension* const horizontal = problem.horizontal(buffer)) {
    if (horizontal->grid)
      return {encode(map_of(*horizontal->grid, values, field, width)), map_caption};
    return {encode(triangle_of(horizontal->truncation.value_or(0), values, field, width)),
            "log10 of the magnitude; degree to the right, order up"};
  }
  const Buffer& declared = problem.buffers[buffer];
  const auto from_last = [&](size_t back) -> const Dimension& {
    return problem.dimensions[declared.dimensions[declared.dimensions.size() - 1 - back]];
  };
  if (!declared.is_fields)
    return {encode(sampled(width, width / 3,
                           [&](double x, double y) {
                             return values(index_at(y, extent.rows), index_at(x, extent.points));
                           })),
            from_last(0).name + " to the right, " + from_last(1).name + " down"};
  const bool is_plane = is_one_plane(problem, buffer);
  const Dimension& up = from_last(is_plane ? 0 : 2);
  const Dimension& right = from_last(is_plane ? 2 : 1);
  const std::int64_t nx = right.size;
  const std::int64_t ny = up.size;
  const auto height = static_cast<int>(
      std::clamp<std::int64_t>(width * ny / nx, width / 8, std::int64_t{2} * width));
  return {encode(sampled(width, height,
                         [&](double x, double y) {
                           const std::int64_t row = index_at(1 - y, ny);
                           return is_plane ? values(index_at(x, nx), row)
                                           : values(row * nx + index_at(x, nx), field);
                         })),
          right.name + " to the right, " + up.name + " up"};
}

double value_at(const HostView& view, std::int64_t row, std::int64_t point) {
  return view.visit(
      [&](const auto* data) { return static_cast<double>(data[view.layout.index(row, point)]); });
}

}  // namespace

// Among ranks, a first pass only notes which values the picture shows.
Picture draw(const Collector& outputs, int buffer, std::int64_t field, int width) {
  const Problem& problem = outputs.execution().problem();
  if (!problem.is_divided(problem.buffers[buffer].split_dimension()))
    return picture_of(problem, buffer, std::bind_front(value_at, outputs.execution().read(buffer)),
                      field, width, png_of);
  const std::int64_t rows = problem.extent(buffer).rows;
  std::unordered_map<std::int64_t, double> shown;
  const Values values = [&](std::int64_t row, std::int64_t point) {
    return shown[point * rows + row];
  };
  picture_of(problem, buffer, values, field, width, [](const Raster&) { return std::string(); });
  std::vector<std::int64_t> places;
  places.reserve(shown.size());
  for (const auto& entry : shown) places.push_back(entry.first);
  std::ranges::sort(places);
  auto next = places.begin();
  outputs.for_each_piece(buffer, [&](const HostView& view) {
    for (; next != places.end() && *next / rows < view.points().end; ++next)
      shown[*next] = value_at(view, *next % rows, *next / rows);
  });
  return picture_of(problem, buffer, values, field, width, png_of);
}

}  // namespace taskrun
