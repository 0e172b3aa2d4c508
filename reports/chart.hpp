// Axes, a grid and a legend on an Svg.
#pragma once

#include <functional>

#include "reports/svg.hpp"

namespace taskrun {

struct Axis {
  std::string title;
  double low = 0, high = 1;
  bool is_logarithmic = false;
  std::function<std::string(double)> label{};  // of a tick; none: the axis has no ticks

  // A little wider than the values, and logarithmic if they span more than a factor of 20.
  static Axis around(std::string title, const std::vector<double>& values,
                     std::function<std::string(double)> label);

  [[nodiscard]] double fraction(double value) const;
  [[nodiscard]] std::vector<double> ticks() const;
};

class Chart : public Svg {
 public:
  static constexpr double usual_width = 960;
  static constexpr double left = 120, top = 14, bottom = 44, legend_width = 230;

  Chart(double height, Axis x, Axis y);

  [[nodiscard]] Point at(double x, double y) const;
  // Each takes the next line of the legend, and gives the place for its mark.
  Point add_to_legend(std::string_view words);
  void add_line_to_legend(std::string_view words, std::string_view stroke, bool is_dashed = false);

 private:
  Axis x_, y_;
  int legend_lines_ = 0;
};

}  // namespace taskrun
