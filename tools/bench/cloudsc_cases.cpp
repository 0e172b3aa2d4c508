// ECMWF's programs are in no distribution, so their times are the recorded ones of
// docs/performance.md.
#include "codelets/catalog.hpp"
#include "graphs/quantities.hpp"
#include "reports/summary.hpp"
#include "runtime/files/inputs.hpp"
#include "tools/bench/cases.hpp"
#include "tools/bench/roofs.hpp"

namespace taskrun {
namespace {

constexpr int cpu_columns = 16384;
constexpr int gpu_columns = 163840;
// Each input that the scheme needs is read once, and each output written once.
constexpr double least_values_per_level = 6711.0 / 137;

struct Case {
  int columns;
  int steps;
  Precision precision;
  bool resident;  // else the host has new inputs for each run, and wants the outputs

  [[nodiscard]] std::string name(const Bench& bench) const {
    return fmt::format("{} columns of {}, {} precision", columns,
                       bench.options.input.empty() ? "the standard case" : bench.options.input,
                       name_of(precision));
  }
};

struct Timing {
  double step_seconds;  // the median
  double least_bytes;
  Report last;
};

Timing time_cloudsc(const Bench& bench, const Case& which, int repeats) {
  std::optional<InputFiles> files;
  JobOptions options = bench.job_options();
  options.settings = {
      {fmt::format("columns={}", which.columns), fmt::format("steps={}", which.steps)},
      which.precision};
  if (!bench.options.input.empty())
    options.settings.inputs = &files.emplace(std::vector{bench.options.input});
  options.planning.resident = which.resident;
  const PlannedJob job(check_graph(GraphFile::open("cloudsc"), builtin_codelets()),
                       builtin_codelets(), options);
  const Problem& problem = job.problem;
  if (files) files->check(problem);
  StartedJob started(job);
  if (files)
    files->load(started.execution);
  else
    started.execution.fill_standard_case();

  Timing timing{};
  timing.least_bytes = least_values_per_level * problem.bytes(problem.tasks.back().buffers.front());
  timing.step_seconds = median_of(repeats, [&] {
    for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
      if (problem.buffers[buffer].is_input && !which.resident) started.execution.overwrite(buffer);
    timing.last = started.execution.run();
    return timing.last.seconds / which.steps;
  });
  return timing;
}

}  // namespace

void bench_cloudsc(const Bench& bench) {
  const bool on_gpu = bench.device.kind == DeviceKind::cuda;
  const int columns = on_gpu ? gpu_columns : cpu_columns;
  const double bandwidth = measure_bandwidth(bench.device);
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    const bool is_double = precision == Precision::float64;
    // ECMWF's GPU figures are of the kernel alone, so ours is a step of many: enough for its
    // energy meter.
    const Case which{columns, on_gpu ? 1000 : 1, precision, true};
    const Timing timing = time_cloudsc(bench, which, on_gpu ? 3 : 15);
    Measurement result{.name = which.name(bench),
                       .seconds = timing.step_seconds,
                       .roof_seconds = timing.least_bytes / bandwidth};
    result.remark =
        fmt::format("{:.0f} columns/s, {}; memory copies at {}/s", columns / result.seconds,
                    energy_text(timing.last, which.steps), bytes_text(bandwidth));
    if (on_gpu) {
      const Timing alone = time_cloudsc(bench, {columns, 1, precision, true}, 15);
      result.name += fmt::format(", resident: each of {} steps ({} for a run of one)", which.steps,
                                 seconds_text(alone.step_seconds));
      result.peers = {{"ECMWF's best CUDA", is_double ? 15.8e-3 : 3.05e-3, "an H100"}};
      result.target_seconds = is_double ? 5e-3 : 1.8e-3;
    } else {
      const double fortran = columns / (is_double ? 55200.0 : 67400.0);
      result.peers = {{"ECMWF's Fortran", fortran, "two Zen 3 cores"}};
      result.target_seconds = fortran / (is_double ? 4 : 6);
    }
    print(result);
  }
}

void bench_offload(const Bench& bench) {
  const Case which{gpu_columns, 1, Precision::float64, false};
  const Timing timing = time_cloudsc(bench, which, 5);
  Measurement result{which.name(bench) + ", from and to host memory", timing.step_seconds};
  std::int64_t bytes_in = 0;
  std::int64_t bytes_out = 0;
  for (const Transfer& moved : timing.last.transfers)
    (moved.from == "host" ? bytes_in : bytes_out) += moved.bytes;
  result.remark = fmt::format("{} in, {} out", bytes_text(static_cast<double>(bytes_in)),
                              bytes_text(static_cast<double>(bytes_out)));
  result.peers = {{"ECMWF's CUDA, pinned", 247e-3, "an H100"}};
  result.roof_seconds = two_way_copy_seconds(bench.device, bytes_in, bytes_out);
  result.target_seconds = 1.15 * *result.roof_seconds;
  print(result);
}

}  // namespace taskrun
