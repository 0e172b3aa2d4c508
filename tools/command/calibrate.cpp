#include "runtime/calibration/calibrate.hpp"

#include "graphs/quantities.hpp"
#include "graphs/shipped.hpp"
#include "reports/table.hpp"
#include "runtime/loaded_graph.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/progress.hpp"

namespace taskrun {
namespace {

double seconds_per_item(const Curve& curve) {
  return curve.samples.back().seconds / curve.samples.back().items;
}

std::vector<std::string> curve_row(const Curve& curve, const std::vector<Curve>& all) {
  const Curve::Sample& largest = curve.samples.back();
  const auto is_rival = [&](const Curve& other) {
    return &other != &curve && other.codelet == curve.codelet &&
           other.flops_per_item == curve.flops_per_item;
  };
  const bool is_beaten = std::any_of(all.begin(), all.end(), [&](const Curve& other) {
    return is_rival(other) && seconds_per_item(other) < seconds_per_item(curve);
  });
  std::string width;
  for (const auto& entry : curve.width_slowdown)
    if (entry.second == 1) width = fmt::format("best in blocks of {}", entry.first);
  return {curve.codelet + (curve.variant.empty() ? "" : " (" + curve.variant + ")"),
          fmt::format("{:.0f} items in {}", largest.items, seconds_text(largest.seconds)),
          largest.watts > 0 ? fmt::format("{:.0f} W above idle", largest.watts) : "",
          counted(std::ssize(curve.samples), "size"),
          width,
          std::any_of(all.begin(), all.end(), is_rival) && !is_beaten ? "the fastest variant" : ""};
}

void print(const Calibrated& result) {
  const DeviceInfo& device = result.device;
  Rows rows{{"rates",
             fmt::format("{:.0f} Gflop/s, {}/s", device.flops / 1e9, bytes_text(device.bandwidth))},
            {"overheads",
             fmt::format("{} a task, {} a segment, {} a run", seconds_text(device.launch_seconds),
                         seconds_text(device.segment_seconds), seconds_text(device.wake_seconds))},
            {"power",
             fmt::format("{:.0f} W idle, {:.0f} W busy ({})", device.idle_watts, device.busy_watts,
                         result.is_metered ? "measured" : "assumed: there is no meter")}};
  if (const std::optional<Link>& link = result.link)
    rows.push_back(
        {"link", fmt::format("{}/s in, {}/s out, {:.2f} times as slow both ways, {} a copy",
                             bytes_text(link->rate_in), bytes_text(link->rate_out),
                             link->duplex_slowdown, seconds_text(link->latency))});
  if (result.link)
    rows.push_back({"host memory", bytes_text(result.link->host_bandwidth) +
                                       "/s for the link and the CPUs together"});
  rows.push_back({"stored in", result.file.string()});
  print_table(fmt::format("{} ({})", device.name, device.model), rows);
  rows.clear();
  for (const Curve& curve : device.curves) rows.push_back(curve_row(curve, device.curves));
  print_table("Tasks on " + device.name, rows);
}

}  // namespace

ExitStatus calibrate_graphs(const GraphOptions& options) {
  for (const std::string& name :
       options.graph.empty() ? names_of(shipped_graphs()) : std::vector{options.graph}) {
    GraphOptions named = options;
    named.graph = name;
    const LoadedGraph loaded(named);
    const ProgressLine progress;
    const std::vector<Calibrated> results =
        calibrate(loaded.graph, *loaded.catalog, loaded.job, loaded.inputs.get(),
                  [&](const std::string& device) { progress.show("calibrating " + device); });
    progress.show("");
    fmt::print("{}, {} precision\n", name, name_of(options.job.settings.precision));
    for (const Calibrated& result : results) print(result);
  }
  return success;
}

}  // namespace taskrun
