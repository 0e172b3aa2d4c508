// The calibrated model and the default plan, against real runs of CLOUDSC from host memory.
#include <cmath>

#include "codelets/catalog.hpp"
#include "reports/summary.hpp"
#include "tools/bench/runner.hpp"

namespace taskrun {
namespace {

using Trial = Runner::Trial;

std::string error_text(double predicted, double measured, double allowed) {
  const double error = predicted / measured - 1;
  return fmt::format("{:+.1f}%{}", 100 * error, std::abs(error) <= allowed ? "" : " MISSED");
}

std::vector<std::string> row_of(const std::string& size, const std::string& plan,
                                const Trial& trial) {
  std::string devices;
  for (const DeviceReport& used : trial.measured.devices)
    devices += (devices.empty() ? "" : "+") + used.device.name;
  const Energy& gpu = trial.measured.energy.back();
  const bool is_metered = trial.measured.energy.size() > 1 && gpu.is_measured;
  return {size,
          plan,
          devices,
          seconds_text(trial.measured.seconds),
          error_text(trial.predicted.seconds, trial.measured.seconds, 0.1),
          is_metered ? joules_text(gpu.joules) : "",
          is_metered ? error_text(trial.predicted.energy.back().joules, gpu.joules, 0.15) : "",
          joules_text(trial.measured.energy.front().joules) +
              fmt::format(" ({})", trial.measured.energy.front().source()),
          ""};
}

}  // namespace

void bench_prediction(const Bench& bench) {
  const Runner runner(bench, "cloudsc", bench.options.input);
  if (Machine(builtin_codelets(), runner.options(1, 1)).platform.devices.front().curves.empty())
    fmt::print(
        "  These are first estimates. The targets hold after 'taskrun calibrate cloudsc'.\n");
  Rows rows{{"columns x steps", "plan", "devices", "time", "error (10%)", "GPU energy",
             "error (15%)", "host energy", "against the best alone (+5%)"}};
  for (const auto& [columns, steps] : {std::pair{100, 1},
                                       {1001, 1},
                                       {9001, 1},
                                       {50'021, 1},
                                       {163'840, 1},
                                       {70'001, 10},
                                       {7001, 6000},
                                       {36'001, 2500},
                                       {250'007, 500}}) {
    const std::string size = fmt::format("{} x {}", columns, steps);
    double best_alone = INFINITY;
    for (const std::string& device : {std::string("cpu"), bench.device.name}) {
      if (device == "cpu" && steps > 100) continue;  // it would take a minute
      const Trial trial = runner.run(runner.options(columns, steps, device));
      best_alone = std::min(best_alone, trial.measured.seconds);
      rows.push_back(row_of(size, "alone", trial));
    }
    const Trial trial = runner.run(runner.options(columns, steps));
    rows.push_back(row_of(size, "default", trial));
    const double loss = trial.measured.seconds / best_alone - 1;
    rows.back().back() = fmt::format("{:+.1f}%{}", 100 * loss, loss <= 0.05 ? "" : " MISSED");
  }
  for (const char* policy : {"heft", "offload", "dmda", "dmdas", "lws"}) {
    JobOptions options = runner.options(163'840, 1);
    options.planning.policy = &find_policy(builtin_policies(), policy);
    rows.push_back(row_of("163840 x 1", policy, runner.run(options)));
  }
  print_table("  Predicted against measured, with the targets", rows);
}

void bench_metering(const Bench& bench) {
  const Runner runner(bench, "cloudsc", bench.options.input);
  JobOptions options = runner.options(4096, 6000, bench.device.name);
  std::array<std::vector<double>, 2> seconds;
  for (int run = 0; run < 6; ++run) {
    options.uses_meters = run % 2 == 1;
    seconds[run % 2].push_back(runner.run(options).measured.seconds);
  }
  for (std::vector<double>& times : seconds) std::sort(times.begin(), times.end());
  print({.name = "6000 steps of 4096 columns, with the meters read",
         .seconds = seconds[1][1],
         .peers = {{"without meters", seconds[0][1]}},
         .target_seconds = 1.01 * seconds[0][1],
         .remark = fmt::format("{:+.2f}%", 100 * (seconds[1][1] / seconds[0][1] - 1))});
}

}  // namespace taskrun
