#include "runtime/soundness.hpp"

#include <atomic>
#include <cmath>

#include "runtime/ranks/ranks.hpp"

namespace taskrun {

void require_sound_outputs(Execution& execution) {
  const Problem& problem = execution.problem();
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    if (!problem.buffers[buffer].is_output) continue;
    const HostView view = execution.read(buffer);
    const BlockLayout& layout = view.layout;
    // A state that could not be read in again has blown up.
    const Range range =
        problem.buffers[buffer].is_input ? problem.buffers[buffer].rule.range : Range{};
    const auto is_sound = [range](double value) {
      return std::isfinite(value) && value >= range.min && value <= range.max;
    };
    std::atomic<std::int64_t> faults = 0;
    execution.engine().host_cpu().parallel_for(view.blocks.size(), [&](auto first, auto end) {
      std::int64_t found = 0;
      view.for_each_value(BlockRange{first, end}.shifted(view.blocks.first),
                          [&](double value) { found += is_sound(value) ? 0 : 1; });
      faults += found;
    });
    if (problem.is_divided(problem.buffers[buffer].split_dimension()))
      faults = std::llround(execution.engine().ranks()->sum({static_cast<double>(faults)}).front());
    if (faults > 0)
      throw RunError("{}: {} of the {} values of output '{}' are {}", problem.name, faults.load(),
                     layout.rows * layout.points, problem.buffers[buffer].name,
                     std::isinf(range.min) && std::isinf(range.max)
                         ? "NaN or infinite"
                         : "not physical; the time step may be too long");
  }
}

}  // namespace taskrun
