#include "reports/chart.hpp"

#include <algorithm>
#include <cmath>

namespace taskrun {
namespace {

constexpr std::string_view grid_colour = "#e4e4e4";

}  // namespace

Axis Axis::around(std::string title, const std::vector<double>& values,
                  std::function<std::string(double)> label) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  if (*least > 0 && *most > 20 * *least)
    return {std::move(title), *least / 1.4, *most * 1.4, true, std::move(label)};
  const double margin = std::max({0.06 * (*most - *least), 0.03 * *most, 1e-12});
  return {std::move(title), std::max(*least - margin, 0.0), *most + margin, false,
          std::move(label)};
}

double Axis::fraction(double value) const {
  return is_logarithmic ? std::log(value / low) / std::log(high / low)
                        : (value - low) / (high - low);
}

std::vector<double> Axis::ticks() const {
  constexpr double most_ticks = 8;
  std::vector<double> values;
  if (!label || !(high > low)) return values;
  if (is_logarithmic) {
    const double decades = std::log10(high / low);
    const int stride = static_cast<int>(std::ceil(decades / most_ticks));
    for (int power = static_cast<int>(std::floor(std::log10(low))); std::pow(10.0, power) <= high;
         power += stride)
      for (const double lead : decades < 2.7 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0})
        if (const double value = lead * std::pow(10.0, power); low <= value && value <= high)
          values.push_back(value);
    return values;
  }
  const double decade = std::pow(10.0, std::floor(std::log10((high - low) / most_ticks)));
  double step = decade;
  for (const double lead : {2, 5, 10})
    if ((high - low) / step > most_ticks) step = lead * decade;
  for (auto index = static_cast<long>(std::ceil(low / step));
       static_cast<double>(index) * step <= high; ++index)
    values.push_back(static_cast<double>(index) * step);
  return values;
}

Chart::Chart(double height, Axis x, Axis y)
    : Svg(usual_width, height), x_(std::move(x)), y_(std::move(y)) {
  const Point origin = at(x_.low, y_.low);
  const Point far = at(x_.high, y_.high);
  for (const double tick : x_.ticks()) {
    const double place = at(tick, y_.low).x;
    line({{place, origin.y}, {place, far.y}}, grid_colour);
    text({place, origin.y + 12}, x_.label(tick), Anchor::middle);
  }
  for (const double tick : y_.ticks()) {
    const double place = at(x_.low, tick).y;
    line({{origin.x, place}, {far.x, place}}, grid_colour);
    text({origin.x - 6, place}, y_.label(tick), Anchor::end);
  }
  line({{origin.x, far.y}, origin, {far.x, origin.y}}, "#888");
  text({(origin.x + far.x) / 2, origin.y + 31}, x_.title, Anchor::middle);
  text({40, (origin.y + far.y) / 2}, y_.title, Anchor::middle, "#222", true);
}

Point Chart::at(double x, double y) const {
  return {std::lerp(left, width() - legend_width, x_.fraction(x)),
          std::lerp(height() - bottom, top, y_.fraction(y))};
}

Point Chart::add_to_legend(std::string_view words) {
  const Point mark{width() - legend_width + 26, top + 6 + 18 * legend_lines_++};
  text({mark.x + 16, mark.y}, words);
  return mark;
}

void Chart::add_line_to_legend(std::string_view words, std::string_view stroke, bool is_dashed) {
  const Point mark = add_to_legend(words);
  line({{mark.x - 10, mark.y}, {mark.x + 10, mark.y}}, stroke, 2, is_dashed);
}

}  // namespace taskrun
