// The Piacsek-Williams advection beside MONC, Numba and a plain copy.
#include <cmath>

#include "devices/cpu/topology.hpp"
#include "reports/summary.hpp"
#include "tools/bench/resident.hpp"
#include "tools/bench/roofs.hpp"

namespace taskrun {
namespace {

void bench_box(const Bench& bench, std::array<int, 3> box, bool has_target) {
  constexpr double monc_cell_seconds = 11.6e-9;
  constexpr double share_of_copy_rate = 0.85;
  constexpr int repeats = 5;
  const bool on_gpu = bench.device.own_memory;
  const double cells = static_cast<double>(box[0]) * box[1] * box[2];
  const int steps =
      static_cast<int>(std::ceil((on_gpu ? 7e10 : 2e7) / cells));  // enough for a meter
  const Timing timing =
      time_graph(bench,
                 {"pw-advection",
                  "",
                  {},
                  {.settings = {{fmt::format("nx={}", box[0]), fmt::format("ny={}", box[1]),
                                 fmt::format("nz={}", box[2]), fmt::format("steps={}", steps)}}}},
                 steps, on_gpu ? 1 : repeats);
  Measurement result{fmt::format("{} x {} x {} cells, double precision{}", box[0], box[1], box[2],
                                 on_gpu ? "" : ", one core"),
                     timing.seconds};
  result.remark =
      fmt::format("{:.3g} ns a cell, {:.0f} Gflop/s at 63 a cell, {}", 1e9 * timing.seconds / cells,
                  timing.flops / timing.seconds / 1e9, energy_text(timing.last, steps));
  const double copy_seconds = timing.bytes / measure_bandwidth(bench.device);
  if (timing.bytes > 4 * static_cast<double>(bench.device.cache_bytes))
    result.roof_seconds = copy_seconds;
  if (has_target)
    result.target_seconds =
        on_gpu ? copy_seconds / share_of_copy_rate : cells * monc_cell_seconds / 3.5;
  if (!on_gpu) {
    if (has_target) result.peers.push_back({"MONC", cells * monc_cell_seconds, "a Zen 3 core"});
    add_peer(bench, "Numba", "python/bench-advection",
             {std::to_string(box[0]), std::to_string(box[1]), std::to_string(box[2]),
              std::to_string(repeats)},
             result);
  }
  print(result);
}

}  // namespace

void bench_advection(const Bench& given) {
  const Bench bench{given.options, given.device.own_memory ? given.device : detect_cpus(1).front()};
  bench_box(bench, {1024, 1024, 64}, true);
  bench_box(bench, {301, 257, 77}, false);
  bench_box(bench, {64, 64, 64}, false);
}

}  // namespace taskrun
