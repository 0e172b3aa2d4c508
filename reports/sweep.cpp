#include "reports/sweep.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "graphs/quantities.hpp"
#include "reports/chart.hpp"
#include "reports/table.hpp"

namespace taskrun {
namespace {

std::string number(std::optional<double> value) {
  return value ? fmt::format("{:.7g}", *value) : "";
}

double bytes_moved(const Report& report) {
  double bytes = 0;
  for (const Transfer& moved : report.transfers) bytes += static_cast<double>(moved.bytes);
  return bytes;
}

std::string devices_of(const Report& report) {
  std::string names;
  for (const DeviceReport& used : report.devices)
    names += (names.empty() ? "" : " ") + used.device.name;
  return names;
}

std::string parameters_text(const Sweep& sweep, const SweepPoint& point) {
  std::string text;
  for (size_t i = 0; i < point.values.size(); ++i)
    text += fmt::format("{}{}={}", i > 0 ? " " : "", sweep.parameters[i], point.values[i]);
  return text;
}

std::string goal_text(const Goal& goal) {
  std::string text(name_of(goal.objective));
  if (goal.deadline) text += " within " + seconds_text(*goal.deadline);
  if (goal.power_cap) text += fmt::format(" under {} W", *goal.power_cap);
  if (goal.gamma) text += fmt::format(", gamma {}", *goal.gamma);
  return text;
}

void draw_fronts(const Sweep& sweep, Chart& chart) {
  std::map<std::string, std::map<double, double>> fronts;
  for (const SweepPoint& point : sweep.points)
    if (point.is_on_front)
      fronts[parameters_text(sweep, point)][point.outcome().seconds] = point.outcome().joules;
  for (const auto& [parameters, front] : fronts) {
    std::vector<Point> stairs;
    for (const auto& [seconds, joules] : front) {
      const Point next = chart.at(seconds, joules);
      if (!stairs.empty()) stairs.push_back({next.x, stairs.back().y});
      stairs.push_back(next);
    }
    chart.line(stairs, "#999", 1.2, true);
    chart.text({stairs.back().x + 8, stairs.back().y + 10}, parameters, Svg::Anchor::start, "#666");
  }
}

}  // namespace

void print_sweep(const Sweep& sweep) {
  Rows rows{{sweep.parameters.empty() ? "" : "parameters", "policy", "goal", "time", "energy",
             "moved", "front", "devices"}};
  for (const SweepPoint& point : sweep.points) {
    rows.push_back({parameters_text(sweep, point), point.policy, goal_text(point.goal)});
    if (point.refusal.empty())
      rows.back().insert(
          rows.back().end(),
          {seconds_text(point.outcome().seconds), joules_text(point.outcome().joules),
           bytes_text(bytes_moved(point.report)), point.is_on_front ? "yes" : "",
           devices_of(point.report)});
    else
      rows.back().insert(rows.back().end(), {"", "", "", "", "refused: " + point.refusal});
  }
  print_table(fmt::format("{} on {}, with {} times", sweep.graph, sweep.platform,
                          sweep.is_measured ? "measured" : "modelled"),
              rows);
}

Rows sweep_rows(const Sweep& sweep) {
  Rows rows{{"graph", "policy", "objective", "deadline", "power_cap", "gamma", "seconds",
             "seconds_source", "joules", "joules_source", "predicted_seconds", "predicted_joules",
             "bytes_moved", "devices", "on_front", "refusal"}};
  const size_t fixed_columns = rows.front().size();
  rows.front().insert(rows.front().end(), sweep.parameters.begin(), sweep.parameters.end());
  for (const SweepPoint& point : sweep.points) {
    const Report& report = point.report;
    std::vector<std::string> row{sweep.graph,
                                 point.policy,
                                 std::string(name_of(point.goal.objective)),
                                 number(point.goal.deadline),
                                 number(point.goal.power_cap),
                                 number(point.goal.gamma)};
    if (point.refusal.empty())
      row.insert(row.end(),
                 {number(report.seconds), std::string(report.seconds_source()),
                  number(point.outcome().joules), std::string(report.total_energy().source()),
                  number(point.predicted.seconds), number(point.predicted.joules),
                  fmt::format("{:.0f}", bytes_moved(report)), devices_of(report),
                  point.is_on_front ? "true" : "false"});
    row.resize(fixed_columns);
    row.back() = point.refusal;
    row.insert(row.end(), point.values.begin(), point.values.end());
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string sweep_csv(const Sweep& sweep) { return csv_text(sweep_rows(sweep)); }

std::string sweep_svg(const Sweep& sweep) {
  constexpr double farthest = 2;  // times the front's largest figures; more would squash the front
  Outcome limit;
  for (const SweepPoint& point : sweep.points)
    if (point.is_on_front)
      limit = {std::max(limit.seconds, farthest * point.outcome().seconds),
               std::max(limit.joules, farthest * point.outcome().joules)};
  const auto is_on_scale = [&](const Outcome& outcome) {
    return outcome.seconds <= limit.seconds && outcome.joules <= limit.joules;
  };
  std::vector<double> seconds, joules;
  bool energy_is_measured = true;
  for (const SweepPoint& point : sweep.points) {
    if (!point.refusal.empty() || !is_on_scale(point.outcome())) continue;
    seconds.push_back(point.outcome().seconds);
    joules.push_back(point.outcome().joules);
    energy_is_measured &= point.report.total_energy().is_measured;
  }
  const std::string title = fmt::format("{} on {}", sweep.graph, sweep.platform);
  Chart chart(520,
              Axis::around(fmt::format("time ({}) of {}",
                                       sweep.is_measured ? "measured" : "modelled", title),
                           seconds, seconds_text),
              Axis::around(energy_is_measured ? "energy (measured)" : "energy (modelled)", joules,
                           joules_text));
  draw_fronts(sweep, chart);
  std::map<std::string, std::string_view> colours;
  for (const SweepPoint& point : sweep.points)
    if (point.refusal.empty() && colours.emplace(point.policy, colour(colours.size())).second)
      chart.dot(chart.add_to_legend(point.policy), colours[point.policy], true);
  chart.add_line_to_legend("Pareto front", "#999", true);
  chart.dot(chart.add_to_legend("hollow: behind the front"), "#999", false);
  bool has_list = false;
  for (const SweepPoint& point : sweep.points) {
    if (!point.refusal.empty()) continue;
    const Outcome outcome = point.outcome();
    const std::string figures =
        fmt::format("{}, {}", seconds_text(outcome.seconds), joules_text(outcome.joules));
    if (!is_on_scale(outcome) && !std::exchange(has_list, true)) {
      chart.add_to_legend("");
      chart.add_to_legend("off the scale:");
    }
    chart.dot(is_on_scale(outcome) ? chart.at(outcome.seconds, outcome.joules)
                                   : chart.add_to_legend(figures),
              colours[point.policy], point.is_on_front,
              fmt::format("{}, {} {}\n{} on {}", point.policy, goal_text(point.goal),
                          parameters_text(sweep, point), figures, devices_of(point.report)));
  }
  return chart.markup(title);
}

}  // namespace taskrun
