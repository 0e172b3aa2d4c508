// Just enough SVG for the reports' charts. All text is escaped here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace taskrun {

// Safe in HTML and XML, as content or in a quoted attribute.
std::string escaped(std::string_view text);

// Told apart with any colour vision: Okabe and Ito's set.
std::string_view colour(size_t index);

struct Point {
  double x, y;
};

class Svg {
 public:
  enum class Anchor { start, middle, end };

  Svg(double width, double height) : width_(width), height_(height) {}

  // A tip shows under the pointer.
  void box(Point corner, Point size, std::string_view fill, std::string_view tip = {},
           double rounding = 0);
  void line(const std::vector<Point>& points, std::string_view stroke, double width = 1,
            bool is_dashed = false);
  void curve(Point from, Point to, std::string_view stroke);
  void dot(Point centre, std::string_view stroke, bool is_filled, std::string_view tip = {});
  void text(Point at, std::string_view words, Anchor anchor = Anchor::start,
            std::string_view fill = "#222", bool is_upright = false);

  [[nodiscard]] double width() const { return width_; }
  [[nodiscard]] double height() const { return height_; }
  [[nodiscard]] std::string markup(std::string_view title) const;

 private:
  double width_, height_;
  std::string body_;
};

}  // namespace taskrun
