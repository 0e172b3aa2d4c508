#include "tools/bench/runner.hpp"

#include <cstring>
#include <thread>

#include "codelets/catalog.hpp"

namespace taskrun {
namespace {

// Before each run, the host takes the inputs as a model would, and resets those that a run changes.
class Inputs {
 public:
  explicit Inputs(Execution& execution) : execution_(execution) {
    const Problem& problem = execution.problem();
    for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
      if (!problem.buffers[buffer].is_input) continue;
      const HostView view = execution.read(buffer);
      const std::int64_t bytes =
          view.layout.blocks() * view.layout.block_elements() * problem.element_bytes(buffer);
      saved_[buffer].assign(view.data, view.data + (problem.buffers[buffer].is_output ? bytes : 0));
    }
  }

  void renew() const {
    for (const auto& entry : saved_) {
      std::byte* const to = execution_.overwrite(entry.first).data;
      execution_.engine().host_cpu().parallel_for(
          std::ssize(entry.second), [&](auto first, auto end) {
            std::memcpy(to + first, entry.second.data() + first, end - first);
          });
    }
  }

 private:
  Execution& execution_;
  std::map<int, std::vector<std::byte>> saved_;
};

}  // namespace

Runner::Runner(const Bench& bench, const std::string& graph, const std::string& input)
    : graph_(check_graph(GraphFile::open(graph), builtin_codelets())), device_(bench.device) {
  if (!input.empty()) files_.emplace(std::vector{input});
  options_.devices.threads = bench.options.devices.threads;
  options_.settings.inputs = files_ ? &*files_ : nullptr;
  options_.uses_cost_cache = true;
}

JobOptions Runner::options(int columns, int steps, const std::string& device) const {
  JobOptions chosen = options_;
  chosen.settings.assignments = {fmt::format("columns={}", columns),
                                 fmt::format("steps={}", steps)};
  chosen.devices.names =
      device.empty() ? std::vector<std::string>{"cpu", device_.name} : std::vector{device};
  return chosen;
}

Runner::Trial Runner::run(const JobOptions& options, double least_seconds) const {
  const PlannedJob job(graph_, builtin_codelets(), options);
  if (files_) files_->check(job.problem);
  StartedJob started(job);
  if (files_)
    files_->load(started.execution);
  else
    started.execution.fill_standard_case();
  const Inputs inputs(started.execution);
  const double expected = job.plan.predicted.seconds;
  const size_t fewest = least_seconds > 0 || expected > 0.5 ? 1 : expected > 0.02 ? 7 : 31;
  const std::unique_ptr<Meter> meter =
      least_seconds > 0 && !device_.uuid.empty() ? open_nvml(device_.uuid) : nullptr;
  std::vector<Report> reports;
  for (double seconds = 0; reports.size() < fewest || seconds < least_seconds;
       seconds += reports.back().seconds) {
    if (!reports.empty()) inputs.renew();
    if (least_seconds == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));  // to fall idle
    reports.push_back(started.execution.run());
  }
  const std::optional<double> joules = meter ? meter->read() : std::nullopt;
  std::sort(reports.begin(), reports.end(),
            [](const Report& a, const Report& b) { return a.seconds < b.seconds; });
  Report& median = reports[reports.size() / 2];
  for (Energy& energy : median.energy)
    if (joules && energy.name == device_.name && !energy.is_measured)
      energy = {energy.name, *joules / static_cast<double>(reports.size()), true};
  return {predicted_report(job.problem, job.platform, job.plan), median};
}

}  // namespace taskrun
