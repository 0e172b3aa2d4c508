#include "reports/svg.hpp"

#include <fmt/core.h>

#include <array>

namespace taskrun {
namespace {

std::string ending(std::string_view element, std::string_view tip) {
  return tip.empty() ? "/>\n" : fmt::format("><title>{}</title></{}>\n", escaped(tip), element);
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").find(letter) != std::string_view::npos)
      result += fmt::format("&#{};", static_cast<int>(letter));
    else  // XML has no way to write control characters
      result += letter >= 0 && letter < ' ' && letter != '\n' ? ' ' : letter;
  }
  return result;
}

std::string_view colour(size_t index) {
  constexpr std::array colours{"#0072b2", "#009e73", "#d55e00", "#cc79a7",
                               "#e69f00", "#56b4e9", "#555555", "#b8a900"};
  return colours[index % colours.size()];
}

void Svg::box(Point corner, Point size, std::string_view fill, std::string_view tip,
              double rounding) {
  body_ += fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="{}" fill="{}"{})", corner.x,
      corner.y, size.x, size.y, rounding, fill, ending("rect", tip));
}

void Svg::line(const std::vector<Point>& points, std::string_view stroke, double width,
               bool is_dashed) {
  body_ += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="{}"{} points=")", stroke,
                       width, is_dashed ? R"( stroke-dasharray="5 4")" : "");
  for (const Point& point : points) body_ += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  body_ += "\"/>\n";
}

void Svg::curve(Point from, Point to, std::string_view stroke) {
  body_ += fmt::format(
      "<path fill=\"none\" stroke=\"{0}\" d=\"M{1:.1f},{2:.1f} C{3:.1f},{2:.1f} {3:.1f},{5:.1f} "
      "{4:.1f},{5:.1f}\"/>\n",
      stroke, from.x, from.y, (from.x + to.x) / 2, to.x, to.y);
}

void Svg::dot(Point centre, std::string_view stroke, bool is_filled, std::string_view tip) {
  body_ += fmt::format(
      R"(<circle cx="{:.1f}" cy="{:.1f}" r="4.5" stroke="{}" stroke-width="1.6" fill="{}"{})",
      centre.x, centre.y, stroke, is_filled ? stroke : "transparent", ending("circle", tip));
}

void Svg::text(Point at, std::string_view words, Anchor anchor, std::string_view fill,
               bool is_upright) {
  constexpr std::array anchors{"start", "middle", "end"};
  body_ += fmt::format(
      "<text transform=\"translate({:.1f},{:.1f}){}\" dy=\"4\" text-anchor=\"{}\" fill=\"{}\" "
      "pointer-events=\"none\">{}</text>\n",
      at.x, at.y, is_upright ? " rotate(-90)" : "", anchors[static_cast<size_t>(anchor)], fill,
      escaped(words));
}

std::string Svg::markup(std::string_view title) const {
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" viewBox=\"0 "
      "0 {0:.0f} {1:.0f}\" role=\"img\" "
      "aria-label=\"{2}\" font-family=\"sans-serif\" font-size=\"12\" "
      "style=\"background:#fff\">\n{3}</svg>\n",
      width_, height_, escaped(title), body_);
}

}  // namespace taskrun
