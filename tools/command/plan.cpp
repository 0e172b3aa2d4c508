// plan and simulate. Neither starts StarPU.
#include <fmt/format.h>

#include <cmath>

#include "reports/report_files.hpp"
#include "runtime/loaded_graph.hpp"
#include "scheduler/chains.hpp"
#include "scheduler/explain.hpp"
#include "scheduler/plan_file.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {
namespace {

std::string signed_text(double value, std::string (*text)(double)) {
  return (value < 0 ? "-" : "+") + text(std::abs(value));
}

void print_explanations(const PlannedJob& job) {
  const Explanations explanations = explain(job, job.machine.platform);
  Rows rows{{"task", "chosen", "runner-up", "time", "energy", "moved"}};
  for (const Explanation& line : explanations.tasks) {
    rows.push_back({task_title(job.problem, line.task), line.chosen, "none", "", "", ""});
    if (const auto& other = line.runner_up)
      rows.back() = {rows.back()[0],
                     line.chosen,
                     other->place,
                     signed_text(other->more_seconds, seconds_text),
                     signed_text(other->more_joules, joules_text),
                     signed_text(other->more_bytes, bytes_text)};
  }
  print_table(explanations.are_of_whole_run
                  ? "\nWhere each task runs, and how its runner-up would change the whole run"
                  : "\nWhere each task runs, and how its runner-up would change that task and its "
                    "transfers",
              rows);
  rows.clear();
  for (const Explanation& line : explanations.tasks)
    if (!line.note.empty()) rows.push_back({task_title(job.problem, line.task), line.note});
  print_table("\nInexact implementations that were left out", rows);
}

// Such as "fill, 6 x (copy, axpy)". Long runs lose their middle.
std::string steps_text(const Problem& problem, const std::vector<Step>& steps) {
  constexpr size_t most_named = 4;
  std::vector<std::string> parts;
  for (size_t index = 0; index < steps.size(); ++index) {
    if (steps.size() > most_named && index == 1) {
      index = steps.size() - most_named + 2;
      parts.push_back(fmt::format("{} more", index - 1));
    }
    const Step step = steps[index];
    parts.push_back(step.is_loop()
                        ? fmt::format("{} x ({})", problem.loops[step.index].count,
                                      steps_text(problem, problem.loops[step.index].steps))
                        : problem.tasks[step.index].codelet->name);
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void print_chains(const PlannedJob& job) {
  if (job.plan.chains.empty()) return;
  Rows rows{{"temporaries", "held in", "in place of", "traffic saved", "tasks"}};
  for (const Chain& chain : job.plan.chains) {
    const ChainSavings savings = savings_of(job.problem, job.platform, job.plan, chain);
    rows.push_back({std::to_string(chain.rooms.size()), bytes_text(savings.held_bytes),
                    bytes_text(savings.stored_bytes), bytes_text(savings.traffic_bytes),
                    steps_text(job.problem, chain.steps)});
  }
  print_table("\nChains, and what each pass keeps out of host memory and off the links", rows);
}

void print_shape(const PlannedJob& job) {
  const Plan& plan = job.plan;
  std::int64_t segments = 0;
  for (const Stage& stage : plan.stages) segments += std::ssize(stage.segments);
  fmt::print("{:<11}{} in {}\n", "staged", counted(segments, "segment"),
             counted(std::ssize(plan.stages), "stage"));
  for (size_t index = 0; index < job.problem.dimensions.size(); ++index)
    if (const Tiling& tiling = plan.placement.tilings[index]; tiling.tiles() > 1)
      fmt::print("{:<11}{} in {} tiles, with blocks of {}\n", "cut",
                 job.problem.dimensions[index].name, tiling.tiles(), tiling.block_width);
  for (size_t index = 0; index < plan.memory_bytes.size(); ++index)
    if (plan.memory_bytes[index] > 0)
      fmt::print("{:<11}{} on {}{}\n", "memory",
                 bytes_text(static_cast<double>(plan.memory_bytes[index])),
                 index == host_memory ? "the host" : job.platform.devices[index].name,
                 plan.placement.streams[index] ? ", streamed" : "");
}

ExitStatus predict(const RunOptions& options, bool explains) {
  require_static_policy(*options.job.planning.policy);
  if (explains && !options.job.plan.empty() && !std::filesystem::exists(options.job.plan))
    throw InputError("{}: there is no such plan to explain; --output saves one", options.job.plan);
  LoadedGraph loaded(options);
  loaded.job.is_simulated = true;
  if (!explains) {
    const Machine machine(*loaded.catalog, loaded.job);
    print_notices(machine.notices);
    if (machine.platform.network.nodes > 0 || !options.nodes.empty() || options.ranks_in_a_node ||
        !options.grown.empty())
      return simulate_scaling(options, loaded, machine.platform);
  }
  const PlannedJob job = loaded.plan(loaded.job);
  std::vector<std::string> in_use = loaded.paths();
  std::optional<AtomicFile> saved;
  std::string content;
  if (!options.saved_plan.empty()) {
    refuse_overwriting(options.saved_plan, in_use);
    in_use.push_back(options.saved_plan);
    content = plan_text(job, format_of(options.saved_plan, "plan"));
    saved.emplace(options.saved_plan);
  }
  const ReportFiles reports(options.reports, options.trace, in_use);

  const Report predicted = predicted_report(job.problem, job.platform, job.plan);
  const Summary summary{job, predicted, predicted};
  fmt::print("{}", summary_table(summary));
  if (explains) {
    print_shape(job);
    print_chains(job);
    print_explanations(job);
  }
  std::fflush(stdout);
  if (saved) saved->replace_with(content);
  reports.write(summary);
  return success;
}

}  // namespace

ExitStatus plan_graph(const RunOptions& options) { return predict(options, true); }

ExitStatus simulate_graph(const RunOptions& options) { return predict(options, false); }

}  // namespace taskrun
