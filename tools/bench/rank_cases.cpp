// Ranks beside threads, and the partitioner beside Zoltan.
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>
#include <thread>

#include "devices/cpu/topology.hpp"
#include "scheduler/ranks/curve.hpp"
#include "tools/bench/child.hpp"
#include "tools/bench/resident.hpp"

namespace taskrun {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

Words command_on(const Bench& bench) {
  const std::span cpus(bench.device.cpus.data(), bench.device.threads);
  return {build_tree() / "bin/taskrun", "--devices=cpu",
          fmt::format("--cpus={}", fmt::join(cpus, ",")), "--report=/dev/stdout"};
}

Words launcher(int ranks) {
  return {"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
          "-n",     std::to_string(ranks)};
}

// It follows the table.
nlohmann::json report_of(const Words& command) {
  const std::string printed = output_of(command);
  return nlohmann::json::parse(printed.substr(printed.find("\n{")));
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The two take turns, so that both see the same drift of the machine.
void compare_with_threads(const Bench& bench, const Words& graph, bool has_target) {
  const int cores = bench.device.threads;
  std::vector<double> of_ranks, of_threads, processes;
  nlohmann::json last;
  for (int repeat = 0; repeat < 5; ++repeat) {
    of_threads.push_back(report_of(command_on(bench) + graph)["seconds"]);
    processes.push_back(
        seconds_of([&] { last = report_of(launcher(cores) + command_on(bench) + graph); }));
    of_ranks.push_back(last["seconds"]);
  }
  const double ours = median_of(of_ranks);
  Words simulation = command_on(bench) + graph + Words{fmt::format("--ranks-per-node={}", cores)};
  simulation.insert(simulation.begin() + 1, "simulate");
  const double predicted = report_of(simulation)["scaling"][0]["seconds"];
  print({.name = fmt::format("{}, on {} ranks", fmt::join(graph, " "), cores),
         .seconds = ours,
         .peers = {{fmt::format("{} threads", cores), median_of(of_threads)}},
         .target_seconds = has_target
                               ? std::optional((cores > 2 ? 1.15 : 1.1) * median_of(of_threads))
                               : std::nullopt,
         .remark = fmt::format(
             "simulated {} ({:+.0f}%), {} ({}), all of mpirun {}", seconds_text(predicted),
             100 * (predicted / ours - 1), joules_text(last["joules"]),
             last["joules_source"].get<std::string>(), seconds_text(median_of(processes)))});
}

// A thread that spins takes half of the last rank's core.
void bench_rebalancing(const Bench& bench, const Words& graph) {
  const std::jthread rival([&](const std::stop_token& stop) {
    bind_thread(std::span(&bench.device.cpus[bench.device.threads - 1], 1));
    while (!stop.stop_requested()) {
    }
  });
  const Words command = launcher(bench.device.threads) + command_on(bench) + graph;
  const double even = report_of(command + Words{"--rebalance=0"})["seconds"];
  const nlohmann::json balanced = report_of(command);
  std::vector<std::string> rounds;
  for (const nlohmann::json& round : balanced["ranks"]["rounds"])
    if (rounds.size() < 10)
      rounds.push_back(fmt::format("{:.0f}%", 100 * (round["imbalance"].get<double>() - 1)));
  print({.name = fmt::format("{}, with one rank half as fast", fmt::join(graph, " ")),
         .seconds = balanced["seconds"],
         .peers = {{"even shares", even}},
         .remark = fmt::format("imbalance by round, against 5% within ten: {}",
                               fmt::join(rounds, ", "))});
}

void bench_cloud(const Bench& bench, std::int64_t count, int parts, bool is_clustered) {
  std::mt19937_64 source(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<double> coordinates(3 * count), weights(count);
  for (double& value : coordinates) value = std::pow(uniform(source), is_clustered ? 5 : 1);
  for (double& weight : weights) weight = static_cast<double>(1 + source() % 8);
  std::vector<std::int32_t> owners(count);
  const double seconds = median_seconds(3, [&] {
    partition_along_curve({coordinates, 3, weights}, std::vector<double>(parts, 1), owners);
  });
  std::vector<double> loads(parts);
  for (std::int64_t point = 0; point < count; ++point) loads[owners[point]] += weights[point];
  Measurement result{.name = fmt::format("{} {} points in {} parts, one core", count,
                                         is_clustered ? "clustered" : "uniform", parts),
                     .seconds = seconds,
                     .remark = fmt::format("balance {:.4f}, against 0.99",
                                           std::reduce(loads.begin(), loads.end()) / parts /
                                               std::ranges::max(loads))};

  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("taskrun-points-{}", getpid());
  std::ofstream file(path, std::ios::binary);
  for (std::int64_t point = 0; point < count; ++point)
    file.write(reinterpret_cast<const char*>(&coordinates[3 * point]), 3 * sizeof(double))
        .write(reinterpret_cast<const char*>(&weights[point]), sizeof(double));
  file.close();
  require_ratio(
      add_peer(bench, "Zoltan's HSFC", "bin/bench-zoltan", {path, std::to_string(parts)}, result),
      2, result);
  remove(path);
  print(result);
}

}  // namespace

void bench_ranks(const Bench& bench) {
  const int cores = bench.device.threads;
  const auto grid = [cores](double rows) {
    return fmt::format("--set=grid=O{:.0f}", rows * std::sqrt(cores / 2.0));
  };
  const std::string columns = fmt::format("--set=columns={}", 4000 * cores);
  const Words transport{"mpdata", grid(128), "--set=levels=61", "--set=dt=60"};
  compare_with_threads(bench, {"physics", columns, "--set=steps=8"}, true);
  compare_with_threads(bench, transport + Words{"--set=steps=50"}, true);
  compare_with_threads(bench, {"spectral", grid(160), "--set=fields=137", "--set=steps=20"},
                       cores == 2);
  compare_with_threads(bench, {"gcr", grid(80)}, cores == 2);
  compare_with_threads(bench, {"timestep", grid(32), "--set=steps=8"}, cores == 2);
  bench_rebalancing(bench, transport + Words{"--set=steps=300"});
}

void bench_partition(const Bench& bench) {
  bench_cloud(bench, 10'000'000, 64, false);
  bench_cloud(bench, 10'000'000, 4096, true);
  bench_cloud(bench, 30'011, 7, false);
}

}  // namespace taskrun
