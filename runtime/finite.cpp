#include "runtime/finite.hpp"

#include <atomic>
#include <cmath>

namespace taskrun {

void require_finite_outputs(Execution& execution) {
  const Problem& problem = execution.problem();
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    if (!problem.buffers[buffer].is_output) continue;
    const HostView view = execution.read(buffer);
    const BlockLayout& layout = view.layout;
    std::atomic<std::int64_t> faults = 0;
    execution.engine().host_cpu().parallel_for(layout.blocks(), [&](auto first, auto end) {
      std::int64_t found = 0;
      view.visit([&](const auto* values) {
        for (std::int64_t row = first * layout.rows; row < end * layout.rows; ++row) {
          const std::int64_t points =
              std::min(layout.width, layout.points - row / layout.rows * layout.width);
          for (std::int64_t point = 0; point < points; ++point)
            found += std::isfinite(values[row * layout.width + point]) ? 0 : 1;
        }
      });
      faults += found;
    });
    if (faults > 0)
      throw RunError("{}: {} of the {} values of output '{}' are NaN or infinite", problem.name,
                     faults.load(), layout.rows * layout.points, problem.buffers[buffer].name);
  }
}

}  // namespace taskrun
