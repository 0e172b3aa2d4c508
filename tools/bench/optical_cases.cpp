// How long the optical emulation takes, and the digital correlation beside its peers.
#include "reports/summary.hpp"
#include "tools/bench/child.hpp"
#include "tools/bench/resident.hpp"

namespace taskrun {

void bench_optical(const Bench& bench) {
  for (const auto& [name, grid, truncation, target] :
       {std::tuple("the astigmatic processor", "F64", 63, std::optional(5.0)),
        {"the 4f correlator", "O16", 15, 2.0},
        {"the 4f correlator", "O96", 15, std::nullopt},
        {"the 4f correlator", "O32", 31, std::nullopt}}) {
    constexpr double most_bytes = 1e9;
    double bytes = 0;
    const std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe"),
                                         "sh-direct",
                                         "--devices=optical",
                                         "--tolerance=1",
                                         fmt::format("--set=grid={}", grid),
                                         fmt::format("--set=truncation={}", truncation),
                                         fmt::format("--threads={}", bench.device.threads)};
    const double seconds = median_seconds(3, [&] { output_of(words, &bytes); });
    print({.name = fmt::format("the whole process for T{} on {}, on {}", truncation, grid, name),
           .seconds = seconds,
           .target_seconds = target,
           .remark = memory_text(bytes, most_bytes)});
  }
}

void bench_correlate(const Bench& bench) {
  constexpr int repeats = 7;
  const bool on_gpu = bench.device.own_memory;
  const int steps = on_gpu ? 200 : 1;
  for (const auto [size, pattern, fields] : {std::array{1024, 3, 8},
                                             {1024, 9, 8},
                                             {1024, 21, 8},
                                             {1024, 65, 8},
                                             {200, 5, 100},
                                             {200, 51, 100}}) {
    const Timing timing = time_graph(
        bench,
        {"correlate",
         "",
         {},
         {.settings = {{fmt::format("nx={}", size), fmt::format("pattern_nx={}", pattern),
                        fmt::format("fields={}", fields), fmt::format("steps={}", steps)}}}},
        steps, on_gpu ? 1 : repeats);
    Measurement result{
        .name = fmt::format("{0} images of {1} x {1} pixels, {2} x {2} weights, double precision",
                            fields, size, pattern),
        .seconds = timing.seconds,
        .remark = energy_text(timing.last, steps)};
    for (const std::string& peer :
         on_gpu ? std::vector<std::string>{"CuPy"} : std::vector<std::string>{"SciPy", "OpenCV"})
      require_ratio(add_peer(bench, peer, "python/bench-correlate",
                             {peer, std::to_string(size), std::to_string(pattern),
                              std::to_string(fields), std::to_string(bench.device.threads)},
                             result),
                    2, result);
    print(result);
  }
}

}  // namespace taskrun
