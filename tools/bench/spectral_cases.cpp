// The spectral transforms beside their peers. The peers are programs of the build tree.
#include <fmt/format.h>
#include <unistd.h>

#include "graphs/spectra.hpp"
#include "reports/summary.hpp"
#include "runtime/loaded_graph.hpp"
#include "tools/bench/cases.hpp"
#include "tools/bench/child.hpp"
#include "tools/bench/resident.hpp"
#include "tools/bench/roofs.hpp"

namespace taskrun {
namespace {

namespace fs = std::filesystem;

// A CPU runs the two directions as graphs of their own, as the peers do: in one graph, it would
// find the grid in its cache. A GPU runs a loop of both.
Measurement time_both(const Bench& bench, const std::string& name,
                      const std::vector<GraphOptions>& graphs, int steps, int repeats) {
  Measurement result{name, 0};
  double bytes = 0;
  double flops = 0;
  std::vector<std::string> parts;
  for (const GraphOptions& options : graphs) {
    const Timing timing = time_graph(bench, options, steps, repeats);
    result.seconds += timing.seconds;
    bytes = 2 * timing.bytes;
    flops += timing.flops;
    parts.push_back(fmt::format("{} in {}, {}", options.graph, seconds_text(timing.seconds),
                                energy_text(timing.last, steps)));
  }
  result.remark =
      fmt::format("{:.0f} Gflop/s; {}", flops / result.seconds / 1e9, fmt::join(parts, "; "));
  if (bench.device.own_memory) result.roof_seconds = bytes / measure_bandwidth(bench.device);
  return result;
}

struct Sphere {
  std::string grid;
  int truncation;
  int fields;
  Precision precision = Precision::float64;

  [[nodiscard]] std::string name() const {
    return fmt::format("T{} on {}, {}, {} precision", truncation, grid, counted(fields, "field"),
                       name_of(precision));
  }
  [[nodiscard]] GraphOptions graph(const std::string& name) const {
    return {name,
            "",
            {},
            {.settings = {{"grid=" + grid, fmt::format("truncation={}", truncation),
                           fmt::format("fields={}", fields)},
                          precision}}};
  }
};

void bench_sphere_on_cpu(const Bench& bench, const Sphere& sphere) {
  const int repeats = sphere.fields > 1 ? 11 : 41;
  Measurement result = time_both(
      bench, sphere.name(), {sphere.graph("sh-inverse"), sphere.graph("sh-direct")}, 1, repeats);
  if (sphere.precision == Precision::float32) return print(result);
  const Grid grid = Grid::named(sphere.grid);
  const bool is_model_case = sphere.fields > 1 && grid.kind() != Grid::Kind::full;
  std::vector<std::string> words{sphere.grid};
  for (const int number : {sphere.truncation, sphere.fields, repeats})
    words.push_back(std::to_string(number));
  if (is_model_case)
    require_ratio(add_peer(bench, "ecTrans", "bin/bench-ectrans", words, result), 2.5, result);
  words.push_back(std::to_string(bench.device.threads));
  for (const int length : grid.lengths()) words.push_back(std::to_string(length));
  words.front() = "ducc0";
  require_ratio(add_peer(bench, "ducc0", "python/bench-harmonics", words, result),
                is_model_case ? 2 : 1, result);
  words.front() = "shtns";
  if (grid.kind() == Grid::Kind::full)
    require_ratio(add_peer(bench, "SHTns", "python/bench-harmonics", words, result), 1, result);
  print(result);
}

void bench_sphere_on_gpu(const Bench& bench, const Sphere& sphere, const Peer& peer,
                         std::optional<double> target) {
  const auto steps =
      static_cast<int>(std::clamp(2 / peer.seconds, 10.0, 2000.0));  // enough for the meter
  GraphOptions options = sphere.graph("spectral");
  options.job.settings.assignments.push_back(fmt::format("steps={}", steps));
  options.job.settings.outputs = {"spec", "grid"};
  Measurement result = time_both(bench, sphere.name(), {options}, steps, 1);
  result.peers = {peer};
  result.target_seconds = target;
  print(result);
}

GraphOptions area_graph(const std::string& name, const std::string& ports,
                        const std::string& steps) {
  return {name,
          fmt::format(R"graph(
parameters [{{ name: "nx" default: "200" }}, {{ name: "ny" default: "180" }}, {{ name: "mmax" default: "99" }}, {{ name: "nmax" default: "89" }}]
dimensions [{{ name: "field" size: "100" }}, {{ name: "y" size: "ny" }}, {{ name: "x" size: "nx" }}, {{ name: "coefficient" size: "ellipse(mmax, nmax)" }}]
{} {}
standard_case {{ codelet: "bifourier-front" bind: "inner=grid" set: "nx_inner=nx" }}
standard_case {{ codelet: "bifourier-direct" }}
buffers {{ name: "grid" dimensions: ["y", "x", "field"] }}
format_version: 1)graph",
                      ports, steps),
          {},
          {}};
}

}  // namespace

void bench_spectral(const Bench& bench) {
  if (bench.device.kind == DeviceKind::cpu) {
    for (const Sphere& sphere : std::vector<Sphere>{{"O160", 159, 137},
                                                    {"O400", 399, 20},
                                                    {"N80", 159, 137},
                                                    {"F160", 159, 137},
                                                    {"F400", 399, 20},
                                                    {"F80", 159, 137},
                                                    {"O160", 159, 1},
                                                    {"O640", 639, 1},
                                                    {"F160", 159, 1},
                                                    {"F640", 639, 1},
                                                    {"O160", 159, 137, Precision::float32}})
      bench_sphere_on_cpu(bench, sphere);
    return;
  }
  const std::string libraries = "GEMM and cuFFT in a graph";
  bench_sphere_on_gpu(bench, {"O640", 639, 137}, {libraries, 22.6e-3, "an H100"}, 9e-3);
  bench_sphere_on_gpu(bench, {"O400", 399, 137}, {libraries, 8.44e-3, "an H100"}, {});
  bench_sphere_on_gpu(bench, {"O160", 159, 137}, {libraries, 1.21e-3, "an H100"}, 0.5e-3);
  bench_sphere_on_gpu(bench, {"F640", 639, 136}, {"SHTns", 19.2e-3, "an H100"}, 9.6e-3);
  bench_sphere_on_gpu(bench, {"O640", 639, 137, Precision::float32},
                      {libraries, 15.5e-3, "an H100"}, {});
}

void bench_bifourier(const Bench& bench) {
  constexpr int repeats = 31;
  constexpr int gpu_steps = 10'000;
  const std::string name = "200 x 180 points, 100 fields, double precision";
  const std::string direct = R"(steps { task { codelet: "bifourier-direct" } })";
  const std::string inverse =
      R"(steps { task { codelet: "bifourier-inverse" bind: "grid=back" } })";
  std::vector<std::string> words{"200", "180", "100", std::to_string(repeats)};
  const bool on_gpu = bench.device.own_memory;
  Measurement result =
      on_gpu ? time_both(bench, name,
                         {area_graph("both", "inputs: 'grid' outputs: ['spec', 'back']",
                                     fmt::format("steps {{ loop {{ count: '{}' {} {} }} }}",
                                                 gpu_steps, direct, inverse))},
                         gpu_steps, 1)
             : time_both(bench, name,
                         {area_graph("direct", "inputs: 'grid' outputs: 'spec'", direct),
                          area_graph("inverse", "inputs: 'spec' outputs: 'back'", inverse)},
                         1, repeats);
  result.roof_seconds.reset();  // much of it stays in the cache
  if (!on_gpu) words.push_back(std::to_string(bench.device.threads));
  require_ratio(add_peer(bench, on_gpu ? "cuFFT and reordering" : "FFTW and reordering",
                         on_gpu ? "bin/bench-cufft" : "bin/bench-fftw", words, result),
                1.5, result);
  print(result);
}

void bench_spectral_setup(const Bench& bench) {
  const std::string stem = fs::temp_directory_path() / fmt::format("taskrun-bench-{}", getpid());
  const auto time_command = [&](const std::string& name, std::vector<std::string> words,
                                double most_bytes, std::optional<double> target) {
    words.insert(words.begin(), fs::read_symlink("/proc/self/exe"));
    words.insert(words.end(), {"--devices=cpu", fmt::format("--threads={}", bench.device.threads)});
    double bytes = 0;
    const double seconds = median_seconds(target ? 5 : 1, [&] { output_of(words, &bytes); });
    print({.name = name,
           .seconds = seconds,
           .target_seconds = target,
           .remark = memory_text(bytes, most_bytes)});
  };
  output_of({fs::read_symlink("/proc/self/exe"), "spectral", "--set=grid=O640", "--devices=cpu",
             "--output", stem + "-in.grib"});
  time_command("the whole process for one T639 field, from GRIB to GRIB on O640",
               {"sh-inverse", "--input", stem + "-in.grib", "--output", stem + "-out.grib"}, 500e6,
               2);
  fs::remove(stem + "-in.grib");
  fs::remove(stem + "-out.grib");
  time_command("the whole process for 10 fields at TCo1279, both ways",
               {"spectral", "--set=grid=O1280", "--set=fields=10"}, 16e9, {});
}

}  // namespace taskrun
