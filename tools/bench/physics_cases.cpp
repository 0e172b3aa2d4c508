// Radiation, and the physics chain. The original ACRANEB2 is in no distribution, so its times are
// the recorded ones of docs/performance.md.
#include <cmath>

#include "reports/summary.hpp"
#include "tools/bench/contest.hpp"

namespace taskrun {
namespace {

JobOptions physics_options(const Runner& runner, int columns, const std::string& policy) {
  JobOptions options = runner.options(columns, 48);
  options.settings.assignments.insert(options.settings.assignments.end(),
                                      {"dt=450", "radiation_every=8"});
  options.planning.policy = &find_policy(builtin_policies(), policy);
  return options;
}

std::string name_of_case(int columns) {
  return fmt::format("{} columns, 48 steps, radiation every 8th, from and to host memory", columns);
}

}  // namespace

void bench_cpu_radiation(const Bench& bench) {
  constexpr int columns = 4096;
  constexpr double original = 1.26e-3;
  const Runner runner(bench, "radiation", "");
  JobOptions options = runner.options(columns, 1, bench.device.name);
  const auto measure = [&](int threads, Precision precision) {
    options.devices.threads = threads;
    options.settings.precision = precision;
    const Report report = runner.run(options, 3).measured;
    return Measurement{.name = fmt::format("each column of 80 levels, {} precision, {}",
                                           name_of(precision), counted(threads, "thread")),
                       .seconds = report.seconds / columns,
                       .remark = energy_text(report, columns)};
  };
  Measurement one = measure(1, Precision::float64);
  one.peers = {{"the original", original, "one Zen 3 core"}};
  one.target_seconds = original / 3;
  print(one);
  if (bench.device.threads > 1) {
    Measurement two = measure(2, Precision::float64);
    two.peers = {{"one thread", one.seconds}};
    two.target_seconds = one.seconds / 1.9;
    print(two);
  }
  print(measure(1, Precision::float32));
}

void bench_cuda_radiation(const Bench& bench) {
  constexpr int steps = 25;
  const Runner runner(bench, "radiation", "");
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    for (const bool is_whole : {false, true}) {
      JobOptions options = runner.options(400 * 400, steps, bench.device.name);
      options.settings.precision = precision;
      options.planning.resident = true;
      if (!is_whole)
        options.settings.outputs = {"d_down",  "d_up",   "d_cts", "d_ews",
                                    "d_local", "r_surf", "F_true"};
      const Report report = runner.run(options, 1).measured;
      Measurement result{
          .name = fmt::format("{}, 400 x 400 x 80, {} precision, resident",
                              is_whole ? "the whole scheme" : "longwave transmissions",
                              name_of(precision)),
          .seconds = report.seconds / steps,
          .remark = energy_text(report, steps)};
      if (!is_whole && precision == Precision::float64) {
        result.peers = {{"ESCAPE's tuned kernel", 1.7, "a P100"}};
        result.target_seconds = 0.1;
      }
      print(result);
    }
  }
}

void bench_physics(const Bench& bench) {
  constexpr int columns = 163'840;
  const Runner runner(bench, "physics", bench.options.input);
  const Report ours = runner.run(physics_options(runner, columns, "taskrun"), 2).measured;
  JobOptions offloading = physics_options(runner, columns, "offload");
  offloading.devices.names = {bench.device.name};
  const Report peer = runner.run(offloading, 2).measured;
  print_contest(bench, name_of_case(columns), ours, "offload", peer, 5, 3);
}

void bench_small_physics(const Bench& bench) {
  constexpr int columns = 4096;
  const Runner runner(bench, "physics", bench.options.input);
  compare_with_dmda(bench, runner, physics_options(runner, columns, "taskrun"),
                    {.name = name_of_case(columns), .tiles = {1, 2, 4, 8}});
}

}  // namespace taskrun
