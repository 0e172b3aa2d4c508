#include "reports/trace.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "reports/events.hpp"

namespace taskrun {
namespace {

using Json = nlohmann::ordered_json;

// Viewers keep whole nanoseconds, and drop slices that rounding makes overlap.
double nanoseconds(double seconds) { return std::round(seconds * 1e9); }

void add_process(const Summary& summary, const Report& report, int process, Json& events) {
  const PlannedJob& job = summary.job;
  const std::string of_rank =
      job.problem.ranks() > 1 ? fmt::format(" of rank {}", job.problem.rank) : "";
  const auto name = [&](const char* what, int thread, const std::string& value) {
    events.push_back({{"ph", "M"},
                      {"name", what},
                      {"pid", process},
                      {"tid", thread},
                      {"args", {{"name", value}}}});
  };
  const auto power = [&](const std::string& counter, const std::vector<PowerStep>& steps) {
    for (const PowerStep& step : steps)
      events.push_back({{"ph", "C"},
                        {"name", counter},
                        {"pid", process},
                        {"ts", nanoseconds(step.from) / 1e3},
                        {"args", {{"watts", step.watts}}}});
  };
  constexpr int threads_of_a_process = 1000;
  const int first_thread = threads_of_a_process * process * job.problem.ranks();
  name("process_name", 0,
       fmt::format("{}: {}", report.is_modelled ? "predicted" + of_rank : "measured",
                   job.problem.name));
  const Tracks tracks = summary.tracks_of(report);
  for (const auto& [track, title] : tracks.names) name("thread_name", first_thread + track, title);
  for (const Slice& event : tracks.slices) {
    events.push_back(
        {{"ph", "X"},
         {"name", event.title},
         {"cat", event.is_segment ? "segment" : "transfer"},
         {"pid", process},
         {"tid", first_thread + event.track},
         {"ts", nanoseconds(event.start) / 1e3},
         {"dur", std::max(nanoseconds(event.end) - nanoseconds(event.start) - 1, 0.0) / 1e3},
         {"args", {{"bytes", event.bytes}, {"modelled_joules", event.joules}}}});
  }
  power("modelled power" + of_rank, power_over_time(job.platform, report.events));
  for (const Energy& part : report.energy) power("measured power of " + part.name, part.power);
}

}  // namespace

std::string trace_json(const Summary& summary) {
  Json events = Json::array();
  if (!summary.report.is_modelled) add_process(summary, summary.report, 1, events);
  add_process(summary, summary.predicted, 2, events);
  const Json trace{{"displayTimeUnit", "ms"}, {"traceEvents", std::move(events)}};
  return trace.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace taskrun
