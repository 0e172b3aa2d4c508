#include "reports/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "scheduler/explain.hpp"

namespace taskrun {
namespace {

// Empty unless files and the standard case each gave some.
std::string partial_inputs(const Problem& problem) {
  std::vector<std::string_view> from_files;
  for (const Buffer& buffer : problem.buffers)
    if (buffer.is_input && !buffer.is_made_up) from_files.emplace_back(buffer.dataset);
  if (from_files.empty() || problem.standard_case.empty()) return {};
  return fmt::format("{} from files; the rest is the standard case", fmt::join(from_files, ", "));
}

using Json = nlohmann::ordered_json;

// Columns, times the passes that the busiest task makes over them. 0 if the graph has none.
double columns_done(const Problem& problem) {
  double columns = 0;
  std::map<std::pair<const void*, std::vector<int>>, double>
      passes;  // a cut loop has copies of a task
  problem.for_each_task(problem.steps, [&](int index, double times) {
    const Task& task = problem.tasks[index];
    if (task.dimension >= 0 && problem.dimensions[task.dimension].name == "column")
      columns = std::max(columns, (passes[{task.place.part, task.buffers}] += times) *
                                      static_cast<double>(problem.dimensions[task.dimension].size));
  });
  return problem.counts_are_exact() ? columns : 0;
}

std::string plan_line(const PlannedJob& job) {
  const Goal& goal = job.goal;
  std::string text = fmt::format("policy {}, objective {}", job.policy, name_of(goal.objective));
  if (goal.deadline) text += fmt::format(", deadline {} s", *goal.deadline);
  if (goal.power_cap) text += fmt::format(", power cap {} W", *goal.power_cap);
  if (goal.tolerance) text += fmt::format(", tolerance {}", *goal.tolerance);
  if (goal.gamma) text += fmt::format(", gamma {}", *goal.gamma);
  if (job.plan.placement.resident) text += ", resident";
  return job.platform.name.empty() ? text : text + ", on " + job.platform.title();
}

std::string ranks_text(const Summary& summary) {
  const Problem& problem = summary.job.problem;
  const std::string all = fmt::format(
      "{} on {}", problem.ranks(),
      counted(std::ssize(std::set(problem.node_of_rank.begin(), problem.node_of_rank.end())),
              "node"));
  if (summary.shares.empty())
    return fmt::format("{}; these figures are of rank {}", all, problem.rank);
  const auto [least, most] = std::ranges::minmax(summary.shares);
  return fmt::format("{}, each with {:.3g}% to {:.3g}% of the work", all, 100 * least, 100 * most);
}

std::string balance_text(const std::vector<Report::Round>& rounds) {
  double bytes = 0;
  for (const Report::Round& round : rounds) bytes += static_cast<double>(round.sent_bytes);
  return fmt::format(
      "the slowest rank was {:.1f}% over the mean, and after {} {:.1f}%; {} moved {}",
      100 * (rounds.front().imbalance - 1), counted(std::ssize(rounds), "round"),
      100 * (rounds.back().imbalance - 1),
      counted(std::ranges::count(rounds, true, &Report::Round::moves), "new cut"),
      bytes_text(bytes));
}

Json ranks_json(const Summary& summary) {
  const Report::Exchanges& sent = summary.report.exchanges;
  Json json{{"count", summary.job.problem.ranks()},
            {"nodes", summary.job.problem.node_of_rank},
            {"shares", summary.shares},
            {"sent_bytes", std::llround(sent.bytes)},
            {"messages", sent.messages},
            {"exchange_seconds", sent.seconds},
            {"rounds", Json::array()}};
  for (const Report::Round& round : summary.report.rounds)
    json["rounds"].push_back({{"imbalance", round.imbalance},
                              {"moves", round.moves},
                              {"moved_bytes", round.sent_bytes}});
  return json;
}

Json energy_json(const Report& report) {
  Json parts;
  for (const Energy& part : report.energy)
    parts.push_back(
        {{"name", part.name}, {"joules", part.joules}, {"joules_source", part.source()}});
  return parts;
}

// A curve tells only the whole time.
std::string stage_text(const FpgaStage& stage) {
  const PipelineWork& work = stage.work;
  const std::string kernels =
      work.compute_seconds > 0
          ? fmt::format(", DRAM {}, compute {}", seconds_text(work.dram_seconds),
                        seconds_text(work.compute_seconds))
          : "; kernels by a curve";
  return fmt::format("{} for {}; DMA {}{} (modelled)", stage.device,
                     seconds_text(work.estimate.seconds), seconds_text(stage.dma_seconds), kernels);
}

Json stage_json(const FpgaStage& stage) {
  return {{"stage", stage.stage + 1},
          {"device", stage.device},
          {"kernels", stage.kernels},
          {"busy_seconds", stage.work.estimate.seconds},
          {"dma_seconds", stage.dma_seconds},
          {"dram_seconds", stage.work.dram_seconds},
          {"compute_seconds", stage.work.compute_seconds},
          {"dram_bytes", stage.work.dram_bytes},
          {"operations", stage.work.operations},
          {"seconds_source", "modelled"}};
}

constexpr const char* optical_assumptions =
    "the optical device's powers, link, panel size, camera and recovery of signs";

std::string optical_text(const PlannedJob& job, const OpticalAccount& account) {
  return fmt::format(
      "{} on {} ({}): {:.0f} frames{}, and {:.0f} to calibrate; error {} stated{}",
      task_title(job.problem, account.task), job.platform.devices[account.device].name,
      account.processor, account.frames,
      account.tiles > 1
          ? fmt::format(" with room for {} tiles, which leave {:.0f}% of the optical advantage",
                        account.tiles, 100 * account.advantage)
          : "",
      account.calibration_frames, account.stated_error,
      account.measured_error ? fmt::format(", {:.2g} measured", *account.measured_error) : "");
}

Json optical_json(const PlannedJob& job, const OpticalAccount& account) {
  Json json{{"task", task_title(job.problem, account.task)},
            {"device", job.platform.devices[account.device].name},
            {"processor", account.processor},
            {"frames", std::round(account.frames)},
            {"calibration_frames", std::round(account.calibration_frames)},
            {"filter_bytes", std::round(account.filter_bytes)},
            {"tiles", account.tiles},
            {"advantage", account.advantage},
            {"stated_error", account.stated_error},
            {"assumed", optical_assumptions}};
  if (account.measured_error) json["measured_error"] = *account.measured_error;
  return json;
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

std::string energy_text(const Report& report, double divisor) {
  std::string text;
  for (const Energy& part : report.energy) {
    text += fmt::format("{}{} {} ({})", text.empty() ? "" : ", ", part.name,
                        joules_text(part.joules / divisor), part.source());
  }
  return text;
}

std::string summary_table(const Summary& summary) {
  std::string text = summary.comparisons.empty() ? "" : comparison_table(summary.comparisons);
  for (const std::vector<std::string>& row : summary_rows(summary))
    text += fmt::format("{:<11}{}\n", row[0], row[1]);
  return text;
}

Rows summary_rows(const Summary& summary) {
  const Problem& problem = summary.job.problem;
  const Report& report = summary.report;
  Rows rows;
  const auto row = [&rows](const std::string& label, const std::string& value) {
    rows.push_back({label, value});
  };

  std::string graph = fmt::format("{}, {} precision", problem.name, name_of(problem.precision));
  for (const auto& [name, value] : problem.parameters) {
    const auto named = problem.value_names.find(name);
    graph += named != problem.value_names.end() ? fmt::format(", {}={}", name, named->second)
                                                : fmt::format(", {}={}", name, value);
  }
  row("graph", graph);
  if (const std::string given = partial_inputs(problem); !given.empty()) row("input", given);
  row("plan", plan_line(summary.job));
  if (problem.ranks() > 1) row("ranks", ranks_text(summary));
  const size_t shown = std::min<size_t>(report.devices.size(), problem.ranks() > 1 ? 8 : SIZE_MAX);
  for (const DeviceReport& used : std::span(report.devices).first(shown)) {
    const DeviceInfo& device = used.device;
    row("device", fmt::format("{} ({}{}): {}", used.title(), device.model,
                              device.own_memory ? "" : ", " + counted(device.threads, "thread"),
                              counted(used.tasks, "task")));
  }
  if (shown < report.devices.size())
    row("device", fmt::format("and {} more", report.devices.size() - shown));
  if (report.is_simulated)
    row("time", seconds_text(report.seconds) + " (modelled)");
  else
    row("time",
        fmt::format("{} ({}set-up {}, whole process {})", seconds_text(report.seconds),
                    report.is_modelled ? fmt::format("modelled; emulated in {}, ",
                                                     seconds_text(report.emulation_seconds))
                                       : "",
                    seconds_text(summary.setup_seconds), seconds_text(summary.process_seconds)));
  row("energy", energy_text(report));
  if (const Outcome& predicted = summary.expected; report.is_simulated)
    row("in all", fmt::format("{}, and at most {:.0f} W", joules_text(predicted.joules),
                              peak_watts(summary.job.platform, summary.predicted.events)));
  else
    row("predicted",
        fmt::format("{}, {}", seconds_text(predicted.seconds), joules_text(predicted.joules)));
  if (report.transfers.empty()) row("moved", "0 B between memories");
  for (const Transfer& transfer : report.transfers)
    row("moved",
        fmt::format("{} from {} to {} in {}", bytes_text(static_cast<double>(transfer.bytes)),
                    transfer.from, transfer.to, counted(transfer.count, "transfer")));
  if (const Report::Exchanges& sent = report.exchanges; problem.ranks() > 1)
    row("sent",
        fmt::format("{} between ranks in {}; a rank's exchanges took {}", bytes_text(sent.bytes),
                    counted(sent.messages, "message"), seconds_text(sent.seconds)));
  if (!report.rounds.empty()) row("balance", balance_text(report.rounds));
  constexpr size_t most_stages_shown = 8;
  for (const FpgaStage& stage :
       std::span(report.fpga_stages).first(std::min(most_stages_shown, report.fpga_stages.size())))
    row(fmt::format("stage {}", stage.stage + 1), stage_text(stage));
  for (const OpticalAccount& account :
       std::span(report.optical).first(std::min(most_stages_shown, report.optical.size())))
    row("optical", optical_text(summary.job, account));
  if (!report.optical.empty()) row("assumed", optical_assumptions);
  if (summary.job.stated_error > 0)
    row("error", fmt::format("{:.3g} stated, along the worst path", summary.job.stated_error));
  if (const double columns = columns_done(problem); columns > 0)
    row("speed", fmt::format("{:.0f} columns/s{}", columns / report.seconds,
                             report.is_modelled && !report.is_simulated ? " (modelled)" : ""));
  return rows;
}

std::string summary_json(const Summary& summary) {
  const Problem& problem = summary.job.problem;
  const Report& report = summary.report;
  Json json{
      {"graph", problem.name},
      {"precision", name_of(problem.precision)},
      {"parameters", Json::object()},
      {"seconds", report.seconds},
      {"seconds_source", report.seconds_source()},
      {"joules", report.total_energy().joules},
      {"joules_source", report.total_energy().source()},
      {"predicted",
       {{"seconds", summary.expected.seconds},
        {"joules", summary.expected.joules},
        {"peak_watts", peak_watts(summary.job.platform, summary.predicted.events)}}},
      {"predicted_energy", energy_json(summary.predicted)},
      {"platform", summary.job.platform.name.empty() ? local_platform : summary.job.platform.name},
      {"policy", summary.job.policy},
      {"objective", name_of(summary.job.goal.objective)},
      {"planning_seconds", summary.job.planning_seconds},
      {"setup_seconds", summary.setup_seconds},
      {"output_seconds", summary.output_seconds},
      {"process_seconds", summary.process_seconds},
      {"devices", Json::array()},
      {"transfers", Json::array()}};
  for (const auto& [name, value] : problem.parameters) {
    const bool is_whole = value == std::trunc(value) && std::abs(value) < 0x1p53;
    json["parameters"][name] = is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  }
  for (const auto& [name, text] : problem.value_names) json["parameters"][name] = text;
  for (const DeviceReport& used : report.devices) {
    Json device{{"name", used.device.name},   {"kind", name_of(used.device.kind)},
                {"model", used.device.model}, {"emulated", used.device.emulated},
                {"tasks", used.tasks},        {"busy_seconds", used.busy_seconds}};
    if (!used.device.own_memory) device["threads"] = used.device.threads;
    if (used.rank >= 0) device["rank"] = used.rank;
    json["devices"].push_back(std::move(device));
  }
  for (const FpgaStage& stage : report.fpga_stages)
    json["fpga_stages"].push_back(stage_json(stage));
  for (const OpticalAccount& account : report.optical)
    json["optical"].push_back(optical_json(summary.job, account));
  if (report.emulation_seconds > 0) json["emulation_seconds"] = report.emulation_seconds;
  if (problem.ranks() > 1) json["ranks"] = ranks_json(summary);
  json["stated_error"] = summary.job.stated_error;
  json["energy"] = energy_json(report);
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

}  // namespace taskrun
