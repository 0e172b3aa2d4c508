#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <optional>

#include "codelets/catalog.hpp"
#include "graphs/extension.hpp"
#include "runtime/files/inputs.hpp"
#include "runtime/files/output.hpp"
#include "runtime/finite.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/summary.hpp"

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

// Everything that a run writes or compares, checked before the run.
struct Results {
  Results(const RunOptions& options, const Problem& problem, std::vector<std::string> in_use) {
    for (const auto& file : problem.files) in_use.push_back(file->path());
    if (!options.reference.empty())
      in_use.push_back(reference.emplace(options.reference, problem).path());
    refuse_overwriting(options.output, in_use);
    in_use.push_back(options.output);
    refuse_overwriting(options.report, in_use);

    if (!options.output.empty()) output.emplace(options.output, problem);
    if (options.report.empty()) return;
    if (!report.emplace(options.report).is_stream() && !has_extension(options.report, {".json"}))
      throw InputError("{}: a report's name ends in .json", options.report);
  }

  std::optional<Reference> reference;
  std::optional<OutputFile> output;
  std::optional<AtomicFile> report;
};

// StarPU would start the CUDA driver to look at GPUs that the run may not use.
void hide_unwanted_gpus(const DeviceChoice& choice) {
  const auto is_cpu = [](const std::string& name) {
    return strncasecmp(name.c_str(), "cpu", 3) == 0;
  };
  if (!choice.names.empty() && std::all_of(choice.names.begin(), choice.names.end(), is_cpu))
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
}

void execute(const InputFiles* inputs, const Results& results, Clock::time_point start,
             Summary& summary) {
  ProgressLine progress;
  progress.show("starting the devices");
  StartedJob started(summary.job);
  Execution& execution = started.execution;
  progress.show(inputs != nullptr ? "reading the input" : "making the standard case");
  if (inputs != nullptr)
    inputs->load(execution);
  else
    execution.fill_standard_case();
  summary.setup_seconds = seconds_since(start);

  summary.report = execution.run([&](double fraction) { progress.show_fraction(fraction); });

  const Clock::time_point ran = Clock::now();
  progress.show("writing and comparing");
  require_finite_outputs(execution);
  if (results.output) results.output->write(execution);
  if (results.reference) summary.comparisons = results.reference->compare(execution);
  summary.output_seconds = seconds_since(ran);
}

}  // namespace

ExitStatus run_graph(const RunOptions& options) {
  const Clock::time_point start = process_start();
  hide_unwanted_gpus(options.job.devices);
  const Graph graph = check_graph(GraphFile::open(options.graph), builtin_codelets());
  const InputFiles files(options.inputs);
  const InputFiles* const inputs = options.inputs.empty() ? nullptr : &files;
  JobOptions job_options = options.job;
  job_options.settings.inputs = inputs;
  const PlannedJob job(graph, builtin_codelets(), job_options);
  if (inputs != nullptr) inputs->check(job.problem);
  const Results results(options, job.problem, files.paths());

  Summary summary{job};
  execute(inputs, results, start, summary);
  summary.process_seconds = seconds_since(start);
  fmt::print("{}", summary_table(summary));
  std::fflush(stdout);
  if (results.report) results.report->replace_with(summary_json(summary));

  const auto failures = std::count_if(summary.comparisons.begin(), summary.comparisons.end(),
                                      [](const Comparison& row) { return !row.passes(); });
  if (failures > 0)
    throw RunError("{} of {} outputs differ from {} by more than their tolerance", failures,
                   summary.comparisons.size(), options.reference);
  return success;
}

}  // namespace taskrun
