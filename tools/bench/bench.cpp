#include "tools/bench/bench.hpp"

#include <fmt/format.h>

#include <array>

#include "devices/cpu/isa.hpp"
#include "reports/summary.hpp"
#include "tools/bench/cases.hpp"

namespace taskrun {
namespace {

constexpr int usual_threads = 2;  // the CPU targets are for two

struct Case {
  std::string_view name;
  DeviceKind kind;
  void (*run)(const Bench&);
};

constexpr std::array<Case, 39> all_cases{
    {{"cloudsc-cpu", DeviceKind::cpu, bench_cloudsc},
     {"cloudsc-cuda", DeviceKind::cuda, bench_cloudsc},
     {"offload", DeviceKind::cuda, bench_offload},
     {"radiation-cpu", DeviceKind::cpu, bench_cpu_radiation},
     {"radiation-cuda", DeviceKind::cuda, bench_cuda_radiation},
     {"physics", DeviceKind::cuda, bench_physics},
     {"physics-small", DeviceKind::cuda, bench_small_physics},
     {"spectral-cpu", DeviceKind::cpu, bench_spectral},
     {"spectral-cuda", DeviceKind::cuda, bench_spectral},
     {"spectral-setup", DeviceKind::cpu, bench_spectral_setup},
     {"bifourier-cpu", DeviceKind::cpu, bench_bifourier},
     {"bifourier-cuda", DeviceKind::cuda, bench_bifourier},
     {"advection-cpu", DeviceKind::cpu, bench_advection},
     {"advection-cuda", DeviceKind::cuda, bench_advection},
     {"correlate-cpu", DeviceKind::cpu, bench_correlate},
     {"correlate-cuda", DeviceKind::cuda, bench_correlate},
     {"mpdata-cpu", DeviceKind::cpu, bench_mpdata},
     {"mpdata-cuda", DeviceKind::cuda, bench_mpdata},
     {"structured-cpu", DeviceKind::cpu, bench_structured},
     {"structured-cuda", DeviceKind::cuda, bench_structured},
     {"gcr-cpu", DeviceKind::cpu, bench_gcr},
     {"gcr-cuda", DeviceKind::cuda, bench_gcr},
     {"timestep", DeviceKind::cuda, bench_timestep},
     {"ranks", DeviceKind::cpu, bench_ranks},
     {"partition", DeviceKind::cpu, bench_partition},
     {"optical", DeviceKind::cpu, bench_optical},
     {"simulated-card", DeviceKind::cpu, bench_simulated_card},
     {"overhead-cpu", DeviceKind::cpu, bench_cpu_overhead},
     {"overhead-cuda", DeviceKind::cuda, bench_cuda_overhead},
     {"interfaces-cpu", DeviceKind::cpu, bench_interfaces},
     {"interfaces-cuda", DeviceKind::cuda, bench_interfaces},
     {"nproma-cpu", DeviceKind::cpu, bench_nproma},
     {"nproma-cuda", DeviceKind::cuda, bench_nproma},
     {"startup", DeviceKind::cpu, bench_startup},
     {"planning", DeviceKind::cpu, bench_planning},
     {"optimality", DeviceKind::cpu, bench_against_exact},
     {"policies", DeviceKind::cpu, bench_against_baselines},
     {"prediction", DeviceKind::cuda, bench_prediction},
     {"metering", DeviceKind::cuda, bench_metering}}};

}  // namespace

std::string bench_case_names() { return fmt::format("{}", fmt::join(names_of(all_cases), ", ")); }

std::string memory_text(double bytes, double most_bytes) {
  return fmt::format("{} of memory, against {}: {}", bytes_text(bytes), bytes_text(most_bytes),
                     bytes <= most_bytes ? "met" : "MISSED");
}

void print(const Measurement& measurement) {
  const double ours = measurement.seconds;
  const auto row = [](std::string_view label, double seconds, const std::string& comment) {
    fmt::print("    {:<26}{:>9}{}{}\n", label, seconds_text(seconds), comment.empty() ? "" : "  ",
               comment);
  };
  fmt::print("  {}\n", measurement.name);
  row("taskrun", ours, measurement.remark);
  for (const Peer& peer : measurement.peers) {
    const bool is_recorded = !peer.recorded_on.empty();
    row(peer.name, peer.seconds,
        fmt::format("ratio {:.2f}{}", peer.seconds / ours,
                    is_recorded ? ", not from this run: recorded on " + peer.recorded_on : ""));
  }
  if (const auto roof = measurement.roof_seconds)
    row("measured roofline", *roof, fmt::format("{:.0f}% reached", 100 * *roof / ours));
  if (const auto target = measurement.target_seconds)
    row("target", *target, ours <= *target ? "met" : "MISSED");
  std::fflush(stdout);
}

void run_bench(const BenchOptions& options) {
  const std::vector<std::string> known = names_of(all_cases);
  for (const std::string& name : options.cases)
    if (std::find(known.begin(), known.end(), name) == known.end())
      throw InputError("there is no benchmark case '{}'{}", name, suggestion(name, known));

  DeviceChoice choice = options.devices;
  if (choice.threads == 0) choice.threads = usual_threads;
  const Platform platform = detect_platform(choice);
  std::vector<std::pair<Case, const DeviceInfo*>> chosen;
  for (const Case& candidate : all_cases) {
    const bool is_named =
        std::count(options.cases.begin(), options.cases.end(), candidate.name) > 0;
    if (!is_named && !options.cases.empty()) continue;
    const auto device = std::find_if(
        platform.devices.begin(), platform.devices.end(),
        [&](const DeviceInfo& found) { return found.takes_tasks && found.kind == candidate.kind; });
    const bool is_present = device != platform.devices.end();
    if (is_named && !is_present)
      throw InputError("{} needs a {} device, and this run has none", candidate.name,
                       name_of(candidate.kind));
    chosen.emplace_back(candidate, is_present ? &*device : nullptr);
  }

  for (const auto& [which, device] : chosen) {
    if (device == nullptr) {
      fmt::print("{}: skipped, since this run has no {} device\n", which.name, name_of(which.kind));
      continue;
    }
    fmt::print("{} on {}{}\n", which.name, device->model,
               device->own_memory
                   ? ""
                   : fmt::format(", threads: {}, {}", device->threads, name_of(best_isa())));
    which.run({options, *device});
  }
}

}  // namespace taskrun
