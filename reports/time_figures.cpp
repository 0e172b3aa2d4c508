// The timeline and the power, on one time axis.
#include <map>

#include "reports/chart.hpp"
#include "reports/events.hpp"
#include "reports/figures.hpp"

namespace taskrun {
namespace {

Axis time_axis(const Summary& summary) {
  return {"time", 0, std::max({summary.report.seconds, summary.predicted.seconds, 1e-6}) * 1.01,
          false, seconds_text};
}

// Steps shorter than `shortest` are averaged with the next.
std::vector<Point> stairs(const Chart& chart, const std::vector<PowerStep>& steps, double end,
                          double shortest) {
  std::vector<Point> points;
  double from = 0;
  double joules = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const double until = i + 1 < steps.size() ? steps[i + 1].from : end;
    joules += steps[i].watts * (until - steps[i].from);
    if (until <= from || (until - from < shortest && i + 1 < steps.size())) continue;
    points.insert(points.end(), {chart.at(from, joules / (until - from)),
                                 chart.at(until, joules / (until - from))});
    from = until;
    joules = 0;
  }
  return points;
}

}  // namespace

std::string timeline_figure(const Summary& summary, const Report& report) {
  constexpr double row_height = 24;
  constexpr size_t most_rows = 64;
  const Tracks all = summary.tracks_of(report);
  std::map<int, std::vector<const Slice*>> tracks;
  for (const Slice& slice : all.slices)
    if (tracks.size() < most_rows || tracks.contains(slice.track))
      tracks[slice.track].push_back(&slice);
  const auto rows = static_cast<double>(std::max<size_t>(tracks.size(), 1));
  Chart chart(Chart::top + Chart::bottom + rows * row_height, time_axis(summary), {"", 0, rows});
  double row = rows;
  for (auto& [track, events] : tracks) {
    const double middle = chart.at(0, --row + 0.5).y;
    chart.text({Chart::left - 6, middle}, all.names.at(track), Svg::Anchor::end);
    std::stable_sort(events.begin(), events.end(),
                     [](const Slice* a, const Slice* b) { return a->start < b->start; });
    const double height = events.front()->is_segment ? 18 : 9;
    for (auto event = events.begin(); event != events.end();) {
      // Events within a pixel of each other's start are drawn as one.
      const Slice& first = **event;
      const double from = chart.at(first.start, 0).x;
      const auto next = std::find_if(event + 1, events.end(), [&](const Slice* other) {
        return chart.at(other->end, 0).x > from + 1.5;
      });
      const double width = chart.at((*(next - 1))->end, 0).x - from;
      const std::string more =
          next - event > 1 ? fmt::format(", and {} after it", next - event - 1) : "";
      chart.box({from, middle - height / 2},
                {std::max(width > 3 ? width - 0.8 : width, 0.6), height},
                fmt::format("{}{}", colour(first.device), first.is_summary ? "70" : ""),
                fmt::format("{}\n{} from {}{}", first.title, seconds_text(first.end - first.start),
                            seconds_text(first.start), more));
      event = next;
    }
  }
  const auto add_key = [&chart](std::string_view words, double height, std::string_view fill) {
    const Point mark = chart.add_to_legend(words);
    chart.box({mark.x - 10, mark.y - height / 2}, {20, height}, fill);
  };
  add_key("a segment", 14, "#888");
  add_key("a transfer", 7, "#888");
  if (std::any_of(report.events.begin(), report.events.end(),
                  [](const Event& event) { return event.is_summary; }))
    add_key("later iterations, summed", 14, "#8887");
  return chart.markup(report.is_modelled ? "The predicted timeline" : "The measured timeline");
}

std::string power_figure(const Summary& summary) {
  struct Series {
    std::string name;
    std::vector<PowerStep> steps;
    double end;
    std::string_view colour;
  };
  const Platform& platform = summary.job.platform;
  const Report& report = summary.report;
  std::vector<Series> all{{"predicted, all devices",
                           power_over_time(platform, summary.predicted.events),
                           summary.predicted.seconds, "#999"}};
  if (!report.is_modelled) {
    double recorded = 0;
    for (const Event& event : report.events) recorded = std::max(recorded, event.end);
    all.push_back(
        {"modelled on measured times", power_over_time(platform, report.events), recorded, "#222"});
  }
  const std::vector<std::string> names = names_of(platform.devices);
  for (const Energy& part : report.energy)
    if (!part.power.empty())
      all.push_back({"measured, " + part.name, part.power, report.seconds,
                     colour((std::find(names.begin(), names.end(), part.name) - names.begin()) %
                            names.size())});

  const std::optional<double> cap = summary.job.goal.power_cap;
  double most = cap.value_or(1);
  for (const Series& series : all)
    for (const PowerStep& step : series.steps) most = std::max(most, step.watts);
  const Axis time = time_axis(summary);
  Chart chart(250, time, {"power", 0, 1.08 * most, false, [](double watts) {
                            return fmt::format("{:g} W", watts);
                          }});
  for (const Series& series : all) {
    chart.line(stairs(chart, series.steps, series.end, time.high / 600), series.colour, 1.6);
    chart.add_line_to_legend(series.name, series.colour);
  }
  const auto add_level = [&](double watts, std::string_view name, std::string_view stroke) {
    chart.line({chart.at(0, watts), chart.at(time.high, watts)}, stroke, 1.2, true);
    chart.add_line_to_legend(name, stroke, true);
  };
  add_level(idle_watts(platform), "idle", "#999");
  if (cap) add_level(*cap, "cap", "#c00");
  return chart.markup("Power over time");
}

}  // namespace taskrun
