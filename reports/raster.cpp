#include "reports/raster.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "graphs/error.hpp"

namespace taskrun {
namespace {

using Colour = std::array<png_byte, 3>;
using Stops = std::array<Colour, 5>;

// From Smith and van der Walt's viridis, and Brewer's RdBu.
constexpr Stops one_sign{
    {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
constexpr Stops two_signs{
    {{5, 48, 97}, {67, 147, 195}, {247, 247, 247}, {214, 96, 77}, {103, 0, 31}}};

constexpr int shades = 254;
constexpr png_byte white = shades;
constexpr png_byte black = shades + 1;

std::vector<Colour> palette_of(const Stops& stops) {
  std::vector<Colour> palette(shades);
  for (int shade = 0; shade < shades; ++shade) {
    const double place = (shade + 0.5) / shades * static_cast<double>(stops.size() - 1);
    const auto stop = static_cast<size_t>(place);
    for (size_t part = 0; part < Colour().size(); ++part)
      palette[shade][part] = static_cast<png_byte>(
          std::lerp(stops[stop][part], stops[stop + 1][part], place - std::floor(place)));
  }
  palette.insert(palette.end(), {{255, 255, 255}, {34, 34, 34}});
  return palette;
}

class Canvas {
 public:
  Canvas(int width, int height)
      : width_(width), height_(height), pixels_(static_cast<size_t>(width) * height, white) {}

  void fill(int x, int y, int width, int height, png_byte colour) {
    for (int row = y; row < y + height; ++row)
      for (int column = std::max(x, 0); column < std::min(x + width, width_); ++column)
        pixels_[row * width_ + column] = colour;
  }

  // Each sign has five rows of three dots, an octal digit a row.
  void write(std::string_view number, int x, int y, int dot) {
    constexpr std::string_view signs = "0123456789.-+e";
    constexpr std::array<int, 14> shapes{075557, 026227, 071747, 071717, 055711, 074717, 074757,
                                         071122, 075757, 075717, 000002, 000700, 002720, 025743};
    for (const char sign : number) {
      const size_t index = signs.find(sign);
      for (int bit = 0; index != signs.npos && bit < 15; ++bit)
        if ((shapes[index] >> (14 - bit)) % 2 == 1)
          fill(x + bit % 3 * dot, y + bit / 3 * dot, dot, dot, black);
      x += 4 * dot;
    }
  }

  [[nodiscard]] std::string png(const std::vector<Colour>& palette) const {
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    image.width = width_;
    image.height = height_;
    image.format = PNG_FORMAT_RGB_COLORMAP;
    image.colormap_entries = palette.size();
    png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string bytes(length, '\0');
    if (png_image_write_to_memory(&image, bytes.data(), &length, 0, pixels_.data(), 0,
                                  palette.data()) == 0)
      throw RunError("a picture cannot be encoded: {}", static_cast<const char*>(image.message));
    bytes.resize(length);
    return bytes;
  }

 private:
  int width_, height_;
  std::vector<png_byte> pixels_;
};

}  // namespace

std::string png_of(const Raster& raster) {
  double least = INFINITY;
  double most = -least;
  for (const double value : raster.values) {
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  if (least > most) least = most = 0;
  const bool has_two_signs = std::min(-least, most) > (most - least) / 5;
  if (has_two_signs) least = -(most = std::max(-least, most));

  const int dot = std::max(raster.width / 360, 2);
  Canvas canvas(raster.width, raster.height + 16 * dot);
  for (int y = 0; y < raster.height; ++y) {
    for (int x = 0; x < raster.width; ++x) {
      const double value = raster.values[y * raster.width + x];
      const int step = raster.rule_step;
      const bool is_ruled =
          step > 0 && x > 0 && y > 0 && (x % step == 0 || y % step == 0) && (x + y) % 5 == 0;
      const double part = most > least ? (value / 2 - least / 2) / (most / 2 - least / 2) : 0.5;
      if (std::isfinite(value))
        canvas.fill(x, y, 1, 1, is_ruled ? black : static_cast<png_byte>(part * (shades - 1)));
    }
  }
  for (int x = 0; x < raster.width; ++x)
    canvas.fill(x, raster.height + 2 * dot, 1, 5 * dot,
                static_cast<png_byte>(x * shades / raster.width));
  constexpr int intervals = 4;
  const double in_ranges = most > least ? std::max(-least, most) / (most - least) : 1;
  const int digits = std::clamp(static_cast<int>(std::log10(in_ranges)) + 3, 4, 9);
  for (int tick = 0; tick <= intervals; ++tick) {
    const std::string label = fmt::format(
        "{:.{}g}", std::lerp(least, most, static_cast<double>(tick) / intervals), digits);
    const int length = (4 * static_cast<int>(label.size()) - 1) * dot;
    const int x = (raster.width - 1) * tick / intervals;
    canvas.fill(x, raster.height + 7 * dot, 1, dot, black);
    canvas.write(label, std::max(std::min(x - length / 2, raster.width - length), 0),
                 raster.height + 9 * dot, dot);
  }
  return canvas.png(palette_of(has_two_signs ? two_signs : one_sign));
}

}  // namespace taskrun
