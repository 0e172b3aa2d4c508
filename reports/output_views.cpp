#include "reports/output_views.hpp"

#include <cmath>

namespace taskrun {

std::vector<OutputView> view_outputs(Execution& execution) {
  constexpr int picture_width = 480;
  constexpr int most_pictures = 24;
  const Problem& problem = execution.problem();
  std::vector<OutputView> views;
  int pictures = 0;
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    if (!problem.buffers[buffer].is_output) continue;
    const HostView values = execution.read(buffer);
    const BlockLayout& layout = values.layout;
    OutputView& view = views.emplace_back(OutputView{buffer, HUGE_VAL, 0, -HUGE_VAL, std::nullopt});
    values.for_each_value({0, layout.blocks()}, [&view](double value) {
      view.least = std::min(view.least, value);
      view.mean += value;
      view.most = std::max(view.most, value);
    });
    view.mean /= static_cast<double>(layout.rows * layout.points);
    if (is_drawable(problem, buffer) && pictures++ < most_pictures)
      view.picture = draw(problem, buffer, values, 0, picture_width);
  }
  return views;
}

}  // namespace taskrun
