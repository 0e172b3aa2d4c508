// ECMWF's programs are in no distribution, so their times are the recorded ones of
// docs/performance.md.
#include "codelets/catalog.hpp"
#include "runtime/files/inputs.hpp"
#include "scheduler/storage.hpp"
#include "tools/bench/cases.hpp"
#include "tools/bench/roofs.hpp"
#include "tools/command/summary.hpp"

namespace taskrun {
namespace {

constexpr int cpu_columns = 16384;
constexpr int gpu_columns = 163840;
// Each input that the scheme needs is read once, and each output written once.
constexpr double least_values_per_level = 6711.0 / 137;

// CLOUDSC with its inputs in host memory, ready to run.
class Cloudsc {
 public:
  Cloudsc(const Bench& bench, int columns, Precision precision, bool resident)
      : files_(bench.options.input.empty() ? std::vector<std::string>{}
                                           : std::vector{bench.options.input}),
        job_(check_graph(GraphFile::open("cloudsc"), builtin_codelets()), builtin_codelets(),
             {.settings = {{fmt::format("columns={}", columns)},
                           precision,
                           bench.options.input.empty() ? nullptr : &files_},
              .devices = bench.job_options().devices,
              .placement = {.resident = resident}}),
        started_(job_),
        name(fmt::format("{} columns of {}, {} precision", columns,
                         bench.options.input.empty() ? "the standard case" : bench.options.input,
                         name_of(precision))) {
    if (bench.options.input.empty()) {
      started_.execution.fill_standard_case();
    } else {
      files_.check(job_.problem);
      files_.load(started_.execution);
    }
  }

  // The host has new inputs each time, unless they are resident.
  Report run() {
    for (int buffer = 0; buffer < std::ssize(job_.problem.buffers); ++buffer)
      if (job_.problem.buffers[buffer].is_input && !job_.plan.placement.resident)
        started_.execution.overwrite(buffer);
    return started_.execution.run();
  }

  [[nodiscard]] double least_bytes() const {
    const Task& task = job_.problem.tasks.back();
    return least_values_per_level * job_.problem.bytes(task.buffers.front());
  }

 private:
  InputFiles files_;
  PlannedJob job_;
  StartedJob started_;

 public:
  const std::string name;
};

}  // namespace

void bench_cloudsc(const Bench& bench) {
  const bool on_gpu = bench.device.kind == DeviceKind::cuda;
  const int columns = on_gpu ? gpu_columns : cpu_columns;
  const double bandwidth = measure_bandwidth(bench.device);
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    const bool is_double = precision == Precision::float64;
    Cloudsc cloudsc(bench, columns, precision, true);
    Report report;
    Measurement result{.name = cloudsc.name + (on_gpu ? ", resident" : ""),
                       .seconds = median_of(15, [&] { return (report = cloudsc.run()).seconds; }),
                       .roof_seconds = cloudsc.least_bytes() / bandwidth};
    result.remark = fmt::format("{:.0f} columns/s, {:.3g} J (modelled); memory copies at {}/s",
                                columns / result.seconds, report.joules, bytes_text(bandwidth));
    if (on_gpu) {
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
  Report report;
  Measurement result{};
  {
    Cloudsc cloudsc(bench, gpu_columns, Precision::float64, false);
    result.name = cloudsc.name + ", from and to host memory";
    result.seconds = median_of(5, [&] { return (report = cloudsc.run()).seconds; });
  }
  std::int64_t bytes_in = 0;
  std::int64_t bytes_out = 0;
  for (const Transfer& moved : report.transfers)
    (moved.from == "host" ? bytes_in : bytes_out) += moved.bytes;
  result.remark = fmt::format("{} in, {} out", bytes_text(static_cast<double>(bytes_in)),
                              bytes_text(static_cast<double>(bytes_out)));
  result.peers = {{"ECMWF's CUDA, pinned", 247e-3, "an H100"}};
  result.roof_seconds = two_way_copy_seconds(bench.device, bytes_in, bytes_out);
  result.target_seconds = 1.15 * *result.roof_seconds;
  print(result);
}

}  // namespace taskrun
