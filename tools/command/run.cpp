#include <algorithm>
#include <ctime>

#include "reports/rank_reports.hpp"
#include "reports/report_files.hpp"
#include "runtime/loaded_graph.hpp"
#include "runtime/soundness.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/results.hpp"

namespace taskrun {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Before this, the process has spent its processor time on loading libraries.
Clock::time_point process_start() {
  return Clock::now() - std::chrono::microseconds(std::clock() * 1'000'000 / CLOCKS_PER_SEC);
}

// Rank 0 writes and shows what the others hand it.
void execute(BalancedRun& balanced, const Results& results, bool shows_outputs,
             ProgressLine& progress, Summary& summary) {
  const Collector outputs([&]() -> Execution& { return balanced.execution(); });
  // The steps before a fault are worth keeping, and show where it began.
  const bool records = !summary.job.problem.recorded.empty();
  Clock::time_point ran;
  const auto run = [&](const Execution::Scribe& scribe) {
    summary.report =
        balanced.run([&](double fraction) { progress.show_fraction(fraction); }, scribe);
    ran = Clock::now();
    progress.show("writing and comparing");
    if (!records) require_sound_outputs(balanced.execution());
  };
  results.write(outputs, run);
  if (shows_outputs) summary.outputs = view_outputs(outputs);
  outputs.finish();
  if (records) require_sound_outputs(balanced.execution());
  summary.comparisons = results.compare(balanced.execution());
  summary.output_seconds = seconds_since(ran);
}

}  // namespace

ExitStatus run_graph(const RunOptions& options) {
  const Clock::time_point start = process_start();
  const LoadedGraph loaded(options);
  const PlannedJob job = loaded.plan(loaded.job);
  const bool speaks = job.problem.rank == 0;
  std::vector<std::string> in_use = loaded.paths();
  const Results results(options, loaded, job.problem, in_use);
  const ReportFiles reports =
      speaks ? ReportFiles(options.reports, options.trace, in_use) : ReportFiles({}, "", {});
  if (job.ranks)
    if (std::string unfinished = job.ranks->share(results.unfinished()).front(); !speaks)
      AtomicFile::watch_over(std::move(unfinished));

  Summary summary{job};
  if (!reports.empty() || job.ranks)
    summary.predicted = predicted_report(job.problem, job.platform, job.plan);
  {
    ProgressLine progress(speaks);
    progress.show("starting the devices");
    BalancedRun balanced(loaded, job);
    progress.show(loaded.inputs != nullptr ? "reading the input" : "making the standard case");
    loaded.fill(balanced.execution());
    summary.setup_seconds = seconds_since(start);
    execute(balanced, results, reports.has_page(), progress, summary);
    if (job.ranks)
      join_summaries(summary, balanced.epochs(),
                     !options.reports.empty() || !options.trace.empty());
  }
  if (!speaks) return success;
  job.learn_from(summary.report);
  summary.process_seconds = seconds_since(start);
  fmt::print("{}", summary_table(summary));
  std::fflush(stdout);
  reports.write(summary);

  const auto failures = std::count_if(summary.comparisons.begin(), summary.comparisons.end(),
                                      [](const Comparison& row) { return !row.passes(); });
  if (failures > 0)
    throw RunError("{} of {} outputs differ from {} by more than their tolerance", failures,
                   summary.comparisons.size(), options.reference);
  return success;
}

}  // namespace taskrun
