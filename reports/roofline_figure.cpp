#include <cmath>
#include <map>

#include "reports/chart.hpp"
#include "reports/figures.hpp"

namespace taskrun {
namespace {

struct Work {
  double flops = 0, bytes = 0, seconds = 0;
};

// By device and codelet, as planned.
std::map<std::pair<int, std::string>, Work> work_of(const PlannedJob& job) {
  const Placement& placement = job.plan.placement;
  std::map<std::pair<int, std::string>, Work> work;
  job.problem.for_each_task(job.problem.steps, [&](int index, double times) {
    const Task& task = job.problem.tasks[index];
    const std::vector<int>& devices = placement.devices_of(index);
    const Tiling& tiling = placement.tiling(task.dimension);
    for (int tile = 0; tile < tiling.tiles() && task.cost.flops > 0 && task.cost.bytes > 0;
         ++tile) {
      const int device = devices[devices.size() > 1 ? tile : 0];
      const DeviceInfo& info = job.platform.devices[device];
      Work& sum = work[{device, task.codelet->name}];
      sum.flops += times * tiling.share(tile) * task.cost.flops;
      sum.bytes += times * tiling.share(tile) * task.cost.bytes;
      sum.seconds += times * estimate(task, placement.variant(job.problem, index, device, info),
                                      info, tiling.portion(job.problem.precision, tile))
                                 .seconds;
    }
  });
  return work;
}

// The device's measured busy time over its predicted one, where they are of the same work.
std::optional<double> slowdown_of(const Summary& summary, int device) {
  const PlannedJob& job = summary.job;
  if (summary.report.is_modelled || job.plan.placement.manner == Manner::dynamic ||
      !job.problem.counts_are_exact())
    return std::nullopt;
  for (const DeviceReport& used : summary.report.devices)
    if (used.device.name == job.platform.devices[device].name)
      return used.busy_seconds / job.plan.predicted.devices[device].busy_seconds;
  return std::nullopt;
}

// A mark that is too near to a labelled one shows its name only when pointed at.
void label(Chart& chart, Point at, std::string_view name, std::string_view stroke,
           std::vector<Point>& labelled) {
  constexpr double width = 170;
  constexpr double height = 14;
  const bool is_at_the_edge = at.x + width > Chart::usual_width - Chart::legend_width;
  const Point start = is_at_the_edge ? Point{at.x - width, at.y - 9} : Point{at.x + 9, at.y + 5};
  for (const Point other : labelled)
    if (std::abs(other.x - start.x) < width && std::abs(other.y - start.y) < height) return;
  labelled.push_back(start);
  chart.text({is_at_the_edge ? at.x : start.x, start.y}, name,
             is_at_the_edge ? Svg::Anchor::end : Svg::Anchor::start, stroke);
}

}  // namespace

std::string roofline_figure(const Summary& summary) {
  const auto work = work_of(summary.job);
  if (work.empty()) return "";
  const auto plain = [](double value) { return fmt::format("{:g}", value); };
  Axis x{"flops for each byte of memory traffic", INFINITY, 0, true, plain};
  Axis y{"Gflop/s", INFINITY, 0, true, plain};
  const auto include = [](Axis& axis, double value) {
    axis.low = std::min(axis.low, value / 4);
    axis.high = std::max(axis.high, value * 3);
  };
  for (const auto& [key, sum] : work) {
    const DeviceInfo& device = summary.job.platform.devices[key.first];
    for (const double intensity : {sum.flops / sum.bytes, device.flops / device.bandwidth})
      include(x, intensity);
    const double rate = sum.flops / sum.seconds;
    for (const double flops :
         {rate, rate / slowdown_of(summary, key.first).value_or(1), device.flops})
      include(y, flops / 1e9);
  }

  Chart chart(340, x, y);
  int roofed = -1;
  std::vector<Point> labelled;
  for (const auto& [key, sum] : work) {
    const DeviceInfo& device = summary.job.platform.devices[key.first];
    const double peak = device.flops / 1e9;
    const double slope = device.bandwidth / 1e9;
    if (std::exchange(roofed, key.first) != key.first) {
      const double start = std::max(x.low, y.low / slope);
      chart.line(
          {chart.at(start, start * slope), chart.at(peak / slope, peak), chart.at(x.high, peak)},
          colour(key.first), 2);
      chart.add_line_to_legend("roof of " + device.name, colour(key.first));
    }
    const double intensity = sum.flops / sum.bytes;
    const auto mark = [&, name = key.second, stroke = colour(key.first)](double rate,
                                                                         bool is_measured) {
      chart.dot(chart.at(intensity, rate), stroke, is_measured,
                fmt::format("{} on {}, {}\n{:.4g} Gflop/s, {:.0f}% of the roof", name, device.name,
                            is_measured ? "measured" : "predicted", rate,
                            100 * rate / std::min(peak, intensity * slope)));
    };
    const double rate = sum.flops / sum.seconds / 1e9;
    mark(rate, false);
    if (const std::optional<double> slowdown = slowdown_of(summary, key.first))
      mark(rate / *slowdown, true);
    label(chart, chart.at(intensity, rate), key.second, colour(key.first), labelled);
  }
  chart.dot(chart.add_to_legend("predicted"), "#888", false);
  if (!summary.report.is_modelled) chart.dot(chart.add_to_legend("measured"), "#888", true);
  return chart.markup("The roofline");
}

}  // namespace taskrun
