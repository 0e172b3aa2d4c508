// How fast the simulated card computes, which says nothing of a real one.
#include "tools/bench/cases.hpp"
#include "tools/bench/child.hpp"

namespace taskrun {

void bench_simulated_card(const Bench& bench) {
  constexpr double least_rate = 5000;  // columns in a second
  for (const int columns : {16'384, 163'840}) {
    const auto measure = [&](const std::string& device) {
      std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe"), "cloudsc",
                                     "--devices=" + device,
                                     fmt::format("--set=columns={}", columns)};
      if (!bench.options.input.empty()) words.push_back("--input=" + bench.options.input);
      double bytes = 0;
      const double seconds = seconds_of([&] { output_of(words, &bytes); });
      return std::pair(seconds, bytes);
    };
    const double host_bytes = measure("cpu").second;
    const auto [seconds, bytes] = measure("fpga");
    print({.name = fmt::format("the whole process for {} columns of CLOUDSC", columns),
           .seconds = seconds,
           .target_seconds = columns / least_rate,
           .remark = fmt::format("{:.0f} columns/s, with {} more memory than on the CPU",
                                 columns / seconds, bytes_text(bytes - host_bytes))});
  }
}

}  // namespace taskrun
