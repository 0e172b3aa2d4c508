#include "tools/command/summary.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scheduler/storage.hpp"

namespace taskrun {
namespace {

// Columns, times the passes that the busiest task makes over them. 0 if the graph has none.
double columns_done(const Problem& problem) {
  double columns = 0;
  bool count_is_known = true;
  for (const Loop& loop : problem.loops) count_is_known &= loop.until < 0;
  problem.for_each_task(problem.steps, [&](int task, double times) {
    const int dimension = problem.tasks[task].dimension;
    if (dimension >= 0 && problem.dimensions[dimension].name == "column")
      columns = std::max(columns, times * static_cast<double>(problem.dimensions[dimension].size));
  });
  return count_is_known ? columns : 0;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string comparison_table(const std::vector<Comparison>& comparisons) {
  std::string text =
      fmt::format("{:<20}{:>18}{:>11}\n", "output", "relative L1 error", "tolerance");
  for (const Comparison& row : comparisons)
    text += fmt::format("{:<20}{:>18.1e}{:>11.0e}  {}\n", row.dataset, row.error, row.tolerance,
                        row.passes() ? "ok" : "FAILED");
  return text + "\n";
}

}  // namespace

std::string seconds_text(double seconds) {
  if (seconds >= 99.95) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 0.9995) return fmt::format("{:.3g} s", seconds);
  if (seconds >= 0.9995e-3) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds >= 0.9995e-6) return fmt::format("{:.3g} us", seconds * 1e6);
  return fmt::format("{:.3g} ns", seconds * 1e9);
}

std::string energy_text(const Report& report, double divisor) {
  std::string text;
  for (const Energy& part : report.energy) {
    const double joules = part.joules / divisor;
    text +=
        fmt::format("{}{} {} J ({})", text.empty() ? "" : ", ", part.name,
                    joules < 999 ? fmt::format("{:.3g}", joules) : fmt::format("{:.0f}", joules),
                    part.source());
  }
  return text;
}

std::string summary_table(const Summary& summary) {
  const Problem& problem = summary.job.problem;
  const Report& report = summary.report;
  std::string text = summary.comparisons.empty() ? "" : comparison_table(summary.comparisons);
  const auto row = [&text](std::string_view label, const std::string& value) {
    text += fmt::format("{:<11}{}\n", label, value);
  };

  std::string graph = fmt::format("{}, {} precision", problem.name, name_of(problem.precision));
  for (const auto& [name, value] : problem.parameters) graph += fmt::format(", {}={}", name, value);
  row("graph", graph);
  for (const DeviceReport& used : report.devices) {
    const DeviceInfo& device = used.device;
    row("device", fmt::format("{} ({}{}): {}", device.name, device.model,
                              device.own_memory ? "" : ", " + counted(device.threads, "thread"),
                              counted(used.tasks, "task")));
  }
  row("time",
      fmt::format("{} (set-up {}, whole process {})", seconds_text(report.seconds),
                  seconds_text(summary.setup_seconds), seconds_text(summary.process_seconds)));
  row("energy", energy_text(report));
  if (report.transfers.empty()) row("moved", "0 B between memories");
  for (const Transfer& transfer : report.transfers)
    row("moved",
        fmt::format("{} from {} to {} in {}", bytes_text(static_cast<double>(transfer.bytes)),
                    transfer.from, transfer.to, counted(transfer.count, "transfer")));
  if (const double columns = columns_done(problem); columns > 0)
    row("speed", fmt::format("{:.0f} columns/s", columns / report.seconds));
  return text;
}

std::string summary_json(const Summary& summary) {
  using Json = nlohmann::ordered_json;
  const Problem& problem = summary.job.problem;
  const Report& report = summary.report;
  Json json{
      {"graph", problem.name},
      {"precision", name_of(problem.precision)},
      {"parameters", Json::object()},
      {"seconds", report.seconds},
      {"seconds_source", "measured"},
      {"joules", report.total_energy().joules},
      {"joules_source", report.total_energy().source()},
      {"predicted", {{"seconds", summary.job.plan.seconds}, {"joules", summary.job.plan.joules}}},
      {"setup_seconds", summary.setup_seconds},
      {"output_seconds", summary.output_seconds},
      {"process_seconds", summary.process_seconds},
      {"devices", Json::array()},
      {"transfers", Json::array()}};
  for (const auto& [name, value] : problem.parameters) {
    const bool is_whole = value == std::trunc(value) && std::abs(value) < 0x1p53;
    json["parameters"][name] = is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  }
  for (const DeviceReport& used : report.devices) {
    Json device{{"name", used.device.name},   {"kind", name_of(used.device.kind)},
                {"model", used.device.model}, {"emulated", used.device.emulated},
                {"tasks", used.tasks},        {"busy_seconds", used.busy_seconds}};
    if (!used.device.own_memory) device["threads"] = used.device.threads;
    json["devices"].push_back(std::move(device));
  }
  for (const Energy& part : report.energy)
    json["energy"].push_back(
        {{"name", part.name}, {"joules", part.joules}, {"joules_source", part.source()}});
  for (const Transfer& moved : report.transfers)
    json["transfers"].push_back(
        {{"from", moved.from}, {"to", moved.to}, {"bytes", moved.bytes}, {"count", moved.count}});
  if (const double columns = columns_done(problem); columns > 0)
    json["columns_per_second"] = columns / report.seconds;
  for (const Comparison& row : summary.comparisons)
    json["reference"].push_back({{"output", row.dataset},
                                 {"error", row.error},
                                 {"tolerance", row.tolerance},
                                 {"passes", row.passes()}});
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

ProgressLine::ProgressLine() : visible_(isatty(STDERR_FILENO) == 1) {}

ProgressLine::~ProgressLine() { show(""); }

void ProgressLine::show(const std::string& activity) const {
  if (visible_) fmt::print(stderr, "\r\033[K{}", activity);
}

void ProgressLine::show_fraction(double fraction) {
  constexpr int width = 30;
  const auto now = std::chrono::steady_clock::now();
  if (start_ == decltype(start_){}) start_ = now;
  const double elapsed = std::chrono::duration<double>(now - start_).count();
  const std::string bar(static_cast<size_t>(std::min(fraction, 1.0) * width), '#');
  show(fmt::format("running [{:<{}}] {:3.0f}%  {:.1f} s", bar, width, 100 * fraction, elapsed));
}

}  // namespace taskrun
