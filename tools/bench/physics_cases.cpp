// Radiation, and the physics chain. The original ACRANEB2 is in no distribution, so its times are
// the recorded ones of docs/performance.md.
#include <cmath>

#include "reports/summary.hpp"
#include "tools/bench/runner.hpp"

namespace taskrun {
namespace {

std::string moved_text(const Report& report) {
  double bytes = 0;
  for (const Transfer& moved : report.transfers) bytes += static_cast<double>(moved.bytes);
  return bytes_text(bytes) + " moved";
}

double gpu_joules(const Bench& bench, const Report& report) {
  for (const Energy& energy : report.energy)
    if (energy.name == bench.device.name) return energy.joules;
  return NAN;
}

void print_energy(const Bench& bench, const Report& ours, const Report& peer, double target) {
  const double ratio = gpu_joules(bench, peer) / gpu_joules(bench, ours);
  fmt::print("    the peer's energy: {}; {}\n    ratio of GPU energy {:.2f}, target {}: {}\n",
             energy_text(peer), moved_text(peer), ratio, target, ratio > target ? "met" : "MISSED");
}

JobOptions physics_options(const Runner& runner, int columns, const std::string& policy) {
  JobOptions options = runner.options(columns, 48);
  options.settings.assignments.insert(options.settings.assignments.end(),
                                      {"dt=450", "radiation_every=8"});
  options.planning.policy = &find_policy(builtin_policies(), policy);
  return options;
}

Measurement measurement_of(int columns, const Report& ours) {
  return {.name = fmt::format("{} columns, 48 steps, radiation every 8th, from and to host memory",
                              columns),
          .seconds = ours.seconds,
          .remark = energy_text(ours) + "; " + moved_text(ours)};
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
  Measurement result = measurement_of(columns, ours);
  result.peers = {{"offload", peer.seconds}};
  result.target_seconds = peer.seconds / 5;
  print(result);
  print_energy(bench, ours, peer, 3);
}

void bench_small_physics(const Bench& bench) {
  constexpr int columns = 4096;
  constexpr double metered_seconds = 4;
  const Runner runner(bench, "physics", bench.options.input);
  JobOptions best;
  double least = INFINITY;
  const auto consider = [&](int tiles, double gamma, bool has_cpu) {
    JobOptions options = physics_options(runner, columns, "dmda");
    options.planning.tiles = tiles;
    options.planning.gamma = gamma;
    if (!has_cpu) options.devices.names = {bench.device.name};
    const double seconds = runner.run(options, 0.25).measured.seconds;
    if (seconds < least) best = options;
    least = std::min(least, seconds);
  };
  for (const int tiles : {1, 2, 4, 8}) {
    consider(tiles, 0, false);
    for (const double gamma : {0, 1000, 100'000}) consider(tiles, gamma, true);
  }
  const Report peer = runner.run(best, metered_seconds).measured;
  const Report ours =
      runner.run(physics_options(runner, columns, "taskrun"), metered_seconds).measured;
  Measurement result = measurement_of(columns, ours);
  result.peers = {{fmt::format("dmda, {}, {}", counted(best.planning.tiles, "tile"),
                               best.devices.names.size() == 1
                                   ? "GPU alone"
                                   : fmt::format("gamma {}", best.planning.gamma.value_or(0))),
                   peer.seconds}};
  result.target_seconds = peer.seconds;
  print(result);
  print_energy(bench, ours, peer, 1);
}

}  // namespace taskrun
