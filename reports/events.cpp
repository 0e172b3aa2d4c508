#include "reports/events.hpp"

#include "graphs/quantities.hpp"
#include "scheduler/explain.hpp"

namespace taskrun {
namespace {

constexpr int tracks_of_a_device = 3;

int track_of(const Event& event) {
  if (event.kind == Event::Kind::exchange) return 1;  // the first CPU has no link
  return tracks_of_a_device * event.device +
         (event.kind == Event::Kind::run ? 0 : 1 + event.direction);
}

std::string track_name(const Platform& platform, const Event& event) {
  const std::string& device = platform.devices[event.device].name;
  if (event.kind != Event::Kind::move) return event.kind == Event::Kind::run ? device : "exchanges";
  return event.direction == inward ? "host to " + device : device + " to host";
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
  if (stage.segments.size() > 1)
    title += fmt::format(", tile {}", stage.segments[event.segment].tile);
  return title;
}

}  // namespace

void Tracks::add(const Decision& decision, std::span<const Event> events) {
  for (const Event& event : events) {
    if (!names.contains(track_of(event)))
      names[track_of(event)] = track_name(decision.platform, event);
    slices.push_back({track_of(event), event.device, event_title(decision, event), event.start,
                      event.end, event.bytes, event.joules, event.kind == Event::Kind::run,
                      event.is_summary});
  }
}

}  // namespace taskrun
