// What the benchmark cases share.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "graphs/quantities.hpp"
#include "runtime/job.hpp"
#include "runtime/stopwatch.hpp"
#include "tools/bench/bench.hpp"

namespace taskrun {

struct Peer {
  std::string name;
  double seconds;
  // Where a peer that no distribution packages was timed. Empty: in this run.
  std::string recorded_on{};
};

// Every figure is a time, so less is better.
struct Measurement {
  std::string name;
  double seconds;
  std::vector<Peer> peers{};
  std::optional<double> target_seconds{};
  std::optional<double> roof_seconds{};  // what the measured hardware limit allows
  std::string remark{};
};

void print(const Measurement& measurement);
// A remark on memory with a target.
std::string memory_text(double bytes, double most_bytes);

struct Bench {
  const BenchOptions& options;
  DeviceInfo device;

  [[nodiscard]] JobOptions job_options() const {
    return {.devices = {.names = {device.name}, .threads = device.threads}};
  }
};

void bench_cloudsc(const Bench& bench);
void bench_offload(const Bench& bench);
void bench_cpu_radiation(const Bench& bench);
void bench_cuda_radiation(const Bench& bench);
void bench_physics(const Bench& bench);
void bench_small_physics(const Bench& bench);
void bench_spectral(const Bench& bench);
void bench_bifourier(const Bench& bench);
void bench_advection(const Bench& bench);
void bench_correlate(const Bench& bench);
void bench_mpdata(const Bench& bench);
void bench_structured(const Bench& bench);
void bench_gcr(const Bench& bench);
void bench_timestep(const Bench& bench);
void bench_ranks(const Bench& bench);
void bench_partition(const Bench& bench);
void bench_optical(const Bench& bench);
void bench_simulated_card(const Bench& bench);
void bench_spectral_setup(const Bench& bench);
void bench_cpu_overhead(const Bench& bench);
void bench_cuda_overhead(const Bench& bench);
void bench_interfaces(const Bench& bench);
void bench_nproma(const Bench& bench);
void bench_startup(const Bench& bench);
void bench_planning(const Bench& bench);
void bench_prediction(const Bench& bench);
void bench_metering(const Bench& bench);
void bench_against_exact(const Bench& bench);
void bench_against_baselines(const Bench& bench);

// Synthetic tasks in `steps` rows of `width`, each of which needs its three neighbours in the row
// before. Width 1 is a chain.
struct StencilDag {
  int width;
  int steps;
  double flops = 0;

  [[nodiscard]] int tasks() const { return width * steps; }
  [[nodiscard]] std::string text_graph() const;

  template <class Visit>
  void for_each_neighbour(int place, const Visit& visit) const {
    for (int other = std::max(place - 1, 0); other <= std::min(place + 1, width - 1); ++other)
      visit(other);
  }
};

}  // namespace taskrun
