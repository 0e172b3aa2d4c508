#include "reports/output_views.hpp"

#include <fmt/format.h>

#include <cmath>

namespace taskrun {

std::vector<OutputView> view_outputs(const Collector& outputs) {
  constexpr int picture_width = 480;
  constexpr int most_pictures = 24;
  const Problem& problem = outputs.execution().problem();
  std::vector<OutputView> views;
  int pictures = 0;
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    if (!problem.buffers[buffer].is_output) continue;
    OutputView& view = views.emplace_back(OutputView{buffer, HUGE_VAL, 0, -HUGE_VAL, std::nullopt});
    outputs.for_each_piece(buffer, [&view](const HostView& piece) {
      piece.for_each_value(piece.blocks, [&view](double value) {
        view.least = std::min(view.least, value);
        view.mean += value;
        view.most = std::max(view.most, value);
      });
    });
    view.mean /= static_cast<double>(problem.extent(buffer).rows * problem.extent(buffer).points);
    if (!is_drawable(problem, buffer) || pictures++ >= most_pictures) continue;
    // The first level is often empty, at the top of the air or on the ground.
    const bool has_levels = problem.nodes(buffer) != nullptr;
    const std::int64_t fields = drawable_fields(problem, buffer);
    const std::int64_t field = has_levels ? fields / 2 : 0;
    view.picture = draw(outputs, buffer, field, picture_width);
    if (fields > 1)
      view.part_drawn =
          fmt::format(", {} {} of {}", has_levels ? "level" : "field", field + 1, fields);
  }
  return views;
}

}  // namespace taskrun
