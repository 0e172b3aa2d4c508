#include "reports/events.hpp"

#include "graphs/quantities.hpp"
#include "scheduler/explain.hpp"

namespace taskrun {
namespace {

constexpr int tracks_of_a_device = 3;

}  // namespace

int track_of(const Event& event) {
  return tracks_of_a_device * event.device +
         (event.kind == Event::Kind::run ? 0 : 1 + event.direction);
}

std::string track_name(const Platform& platform, int track) {
  const std::string& device = platform.devices[track / tracks_of_a_device].name;
  const int kind = track % tracks_of_a_device;
  return kind == 0 ? device : kind - 1 == inward ? "host to " + device : device + " to host";
}

std::string event_title(const Decision& decision, const Event& event) {
  std::string later = event.is_summary ? "the loop's later iterations" : "";
  if (event.kind == Event::Kind::move)
    return bytes_text(event.bytes) + (event.is_summary ? " in " : "") + later;
  if (event.is_summary) return later;
  const Stage& stage = decision.plan.stages[event.stage];
  std::string title;
  double tasks = 0;
  decision.problem.for_each_task(stage.steps, [&](int task, double times) {
    if (title.empty()) title = task_title(decision.problem, task);
    tasks += times;
  });
  if (tasks > 1) title += fmt::format(" and {:.0f} more", tasks - 1);
  if (stage.segments.size() > 1) title += fmt::format(", tile {}", event.segment);
  return title;
}

}  // namespace taskrun
