// MPDATA, the elliptic solver and the coupled step, beside their peers.
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <numbers>

#include "codelets/mesh/declarations.hpp"
#include "devices/cpu/topology.hpp"
#include "reports/summary.hpp"
#include "runtime/loaded_graph.hpp"
#include "tools/bench/contest.hpp"
#include "tools/bench/resident.hpp"
#include "tools/bench/roofs.hpp"

namespace taskrun {
namespace {

constexpr const char* divergence_graph = R"graph(
parameters [{ name: "grid" type: GRID default: "O640" }, { name: "levels" default: "61" },
            { name: "height" default: "12000" }, { name: "steps" default: "1" }]
dimensions [{ name: "node" size: "points(grid)" }, { name: "level" size: "levels" }]
inputs: "flow" outputs: "divergence"
steps { loop { count: "steps" steps { task { codelet: "mesh-divergence" } } } }
standard_case { codelet: "fill" bind: "y=flow" set: "value=1" }
format_version: 1)graph";

Bench on_one_core(const Bench& bench) { return {bench.options, detect_cpus(1).front()}; }

double cells_of(int rows, int levels) { return 4.0 * rows * (rows + 9) * levels; }

GraphOptions transport(int rows, int levels, const char* which, int steps) {
  return {"mpdata",
          "",
          {},
          {.settings = {{fmt::format("grid=O{}", rows), fmt::format("levels={}", levels),
                         fmt::format("case={}", which), fmt::format("steps={}", steps),
                         fmt::format("dt={}", 32400.0 / rows)}}}};
}

std::string rate_text(const Timing& timing, double cells, int steps) {
  return fmt::format("{:.3g} ns a cell, {}", 1e9 * timing.seconds / cells,
                     energy_text(timing.last, steps));
}

void bench_transport_on_a_core(const Bench& bench, int rows, int levels, const char* which,
                               double dwarf_cell_seconds) {
  const double cells = cells_of(rows, levels);
  const auto steps = static_cast<int>(std::ceil(1e8 / cells));
  const Timing timing = time_graph(bench, transport(rows, levels, which, steps), steps, 3);
  Measurement result{.name = fmt::format("case {}, O{} x {}, one core", which, rows, levels),
                     .seconds = timing.seconds,
                     .remark = rate_text(timing, cells, steps)};
  if (dwarf_cell_seconds > 0) {
    result.peers = {{"ECMWF's dwarf", cells * dwarf_cell_seconds, "a Zen 3 core"}};
    require_ratio(cells * dwarf_cell_seconds, 6, result);
  }
  print(result);
}

void bench_transport_on_a_gpu(const Bench& bench, int rows, int levels, bool has_target) {
  constexpr double staged_values = 50, least_values = 7;  // that a cell moves
  const double cells = cells_of(rows, levels);
  const double copy_seconds = cells * sizeof(double) / measure_bandwidth(bench.device);
  const auto steps = static_cast<int>(std::ceil(1e10 / cells));
  GraphOptions options = transport(rows, levels, "A", steps);
  const Timing fused = time_graph(bench, options, steps, 1);
  options.job.planning.fuse = false;
  const double staged = time_graph(bench, options, steps, 1).seconds;
  Measurement result{fmt::format("a step, O{} x {}", rows, levels),
                     fused.seconds,
                     {{fmt::format("a kernel for each stage, at {:.0f}% of its roofline",
                                   100 * staged_values * copy_seconds / staged),
                       staged}},
                     has_target ? std::optional(staged / 2) : std::nullopt,
                     least_values * copy_seconds,
                     rate_text(fused, cells, steps)};
  print(result);

  const Timing alone =
      time_graph(bench,
                 {"divergence",
                  divergence_graph,
                  {},
                  {.settings = {{fmt::format("grid=O{}", rows), fmt::format("levels={}", levels),
                                 fmt::format("steps={}", 4 * steps)}}}},
                 4 * steps, 1);
  const double roof = copy_seconds * (mesh::own_faces + 1);
  print({fmt::format("the flux divergence alone, O{} x {}", rows, levels),
         alone.seconds,
         {},
         has_target ? std::optional(roof / 0.85) : std::nullopt,
         roof,
         rate_text(alone, cells, 4 * steps)});
}

void bench_box(const Bench& bench, std::vector<int> box, bool is_limited, bool has_target) {
  const bool on_gpu = bench.device.own_memory;
  double cells = 1;
  for (const int size : box) cells *= size;
  const auto steps = static_cast<int>(std::ceil((on_gpu ? 2e10 : 4e7) / cells));
  std::vector<std::string> settings{fmt::format("steps={}", steps),
                                    fmt::format("limiter={}", is_limited),
                                    is_limited ? "gauge=infinite" : "gauge=standard"};
  std::vector<std::string> arguments{std::to_string(bench.device.threads), std::to_string(steps),
                                     is_limited ? "1" : "0"};
  for (size_t axis = 0; axis < box.size(); ++axis) {
    settings.push_back(fmt::format("n{}={}", "xyz"[axis], box[axis]));
    arguments.push_back(std::to_string(box[axis]));
  }
  const Timing timing = time_graph(bench, {"mpdata-structured", "", {}, {.settings = {settings}}},
                                   steps, on_gpu ? 1 : 5);
  Measurement result{.name = fmt::format("{}, {}", fmt::join(box, " x "),
                                         is_limited ? "limited, infinite gauge" : "plain"),
                     .seconds = timing.seconds,
                     .remark = rate_text(timing, cells, steps)};
  const std::optional<double> peer =
      on_gpu ? std::nullopt
             : add_peer(bench, "PyMPDATA", "python/bench-structured", arguments, result);
  if (has_target) require_ratio(peer, 2.5, result);
  print(result);
}

// As the peer reads it.
void write_mesh(const std::filesystem::path& path, Grid grid) {
  const auto dual = mesh::MedianDual::of(grid);
  std::vector<double> values;
  for (int node = 0; node < dual->nodes(); ++node) {
    using std::numbers::pi;
    const mesh::Shape<double>& shape = dual->shapes()[node];
    const double from_top = mesh::angle_between(dual->point(node), {1.5 * pi, pi / 6}) / 0.2;
    values.insert(values.end(),
                  {dual->area(node), shape.cosine, 3000 * std::exp(-from_top * from_top)});
    for (int face = 0; face < mesh::faces; ++face)
      if (!mesh::is_vertical(face))
        values.insert(values.end(),
                      {static_cast<double>(dual->links()[node].across[face]), shape.eastward[face],
                       shape.northward[face],
                       face == mesh::poleward ? shape.open_northward : shape.northward[face]});
  }
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(values.data()),
             std::ssize(values) * std::int64_t{sizeof(double)});
}

// Set-up is all but the making of the standard case.
Measurement solve(const Bench& bench, const std::vector<std::string>& settings) {
  GraphOptions options{"gcr", "", {}, bench.job_options()};
  options.job.settings.assignments = settings;
  options.job.planning.resident = true;
  const LoadedGraph loaded(options);
  std::optional<PlannedJob> job;
  std::optional<StartedJob> started;
  const double setup = seconds_of([&] { started.emplace(job.emplace(loaded.plan(loaded.job))); });
  Execution& execution = started.value().execution;
  loaded.fill(execution);
  const Report report = execution.run();
  const double iterations =
      *reinterpret_cast<double*>(execution.read(loaded.graph.buffer_named("iterations")).data);
  return {.name = fmt::format("{}, with set-up{}", fmt::join(settings, ", "),
                              bench.device.own_memory ? "" : ", one core"),
          .seconds = setup + report.seconds,
          .remark = fmt::format("{} iterations in {}, {}", iterations, seconds_text(report.seconds),
                                energy_text(report))};
}

}  // namespace

void bench_mpdata(const Bench& bench) {
  if (bench.device.own_memory) {
    bench_transport_on_a_gpu(bench, 640, 61, true);
    bench_transport_on_a_gpu(bench, 199, 137, false);
    return;
  }
  bench_transport_on_a_core(on_one_core(bench), 128, 3, "A", 102e-9);
  bench_transport_on_a_core(on_one_core(bench), 128, 61, "B", 91e-9);
  bench_transport_on_a_core(on_one_core(bench), 128, 61, "A", 0);
  bench_transport_on_a_core(on_one_core(bench), 37, 137, "A", 0);
}

void bench_structured(const Bench& bench) {
  bench_box(bench, {1024, 1024}, true, true);
  bench_box(bench, {1024, 1024}, false, true);
  bench_box(bench, {128, 128, 64}, true, true);
  bench_box(bench, {61, 47, 35}, true, false);
}

void bench_gcr(const Bench& given) {
  const Bench bench = given.device.own_memory ? given : on_one_core(given);
  for (const int rows : {32, 64, 128, 256}) {
    Measurement result = solve(bench, {fmt::format("grid=O{}", rows), "levels=41"});
    if (rows == 64 && !bench.device.own_memory) {
      const auto path =
          std::filesystem::temp_directory_path() / fmt::format("taskrun-mesh-{}", getpid());
      write_mesh(path, Grid::named("O64"));
      require_ratio(
          add_peer(bench, "PETSc's CG with ILU(0)", "python/bench-elliptic", {path, "41"}, result),
          6, result);
      remove(path);
      require_ratio(result.peers.emplace_back(Peer{"PETSc's best", 6.9, "a Zen 3 core"}).seconds, 6,
                    result);
    }
    print(result);
  }
  for (const char* const other : {"preconditioner=coarse", "preconditioner=line"})
    print(solve(bench, {"grid=O64", other}));
}

void bench_timestep(const Bench& bench) {
  const Runner runner(bench, "timestep", "");
  for (const int rows : {48, 160}) {
    const int steps = rows == 48 ? 24 : 8;
    JobOptions options = runner.options(0, steps);
    options.settings.assignments = {fmt::format("grid=O{}", rows), "levels=137",
                                    fmt::format("steps={}", steps)};
    compare_with_dmda(
        bench, runner, options,
        {fmt::format("{} steps, O{} x 137, from and to host memory", steps, rows),
         rows == 48 ? std::vector{1, 2, 4} : std::vector{1, 2}, false, rows == 48 ? 2.0 : 1.0});
  }
}

}  // namespace taskrun
