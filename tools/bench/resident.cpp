#include "tools/bench/resident.hpp"

#include "runtime/loaded_graph.hpp"
#include "tools/bench/child.hpp"

namespace taskrun {

Timing time_graph(const Bench& bench, GraphOptions options, int steps, int repeats) {
  options.job.devices = bench.job_options().devices;
  options.job.planning.resident = true;
  const LoadedGraph loaded(options);
  const PlannedJob job = loaded.plan(loaded.job);
  StartedJob started(job);
  loaded.fill(started.execution);
  Timing timing;
  timing.seconds =
      median_of(repeats, [&] { return (timing.last = started.execution.run()).seconds; }) / steps;
  const Problem& problem = job.problem;
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].is_input || problem.buffers[buffer].is_output)
      timing.bytes += problem.bytes(buffer);
  problem.for_each_task(problem.steps, [&](int task, double times) {
    timing.flops += problem.tasks[task].cost.flops * times / steps;
  });
  return timing;
}

std::optional<double> add_peer(const Bench& bench, const std::string& name,
                               const std::string& program,
                               const std::vector<std::string>& arguments, Measurement& result) {
  const std::filesystem::path path = build_tree() / program;
  std::vector<std::string> command{"env",
                                   fmt::format("OMP_NUM_THREADS={}", bench.device.threads),
                                   "OPENBLAS_NUM_THREADS=1",
                                   "MALLOC_MMAP_MAX_=0",
                                   "MALLOC_TRIM_THRESHOLD_=100000000000",
                                   path};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const std::string printed = exists(path) ? output_of(command) : "";
  if (printed.empty()) {
    result.name += fmt::format(" ({} is not installed)", name);
    return std::nullopt;
  }
  const size_t last_word = printed.find_last_of(" \n", printed.size() - 2) + 1;
  return result.peers.emplace_back(Peer{name, std::stod(printed.substr(last_word))}).seconds;
}

void require_ratio(std::optional<double> peer, double ratio, Measurement& result) {
  if (peer) result.target_seconds = std::min(*peer / ratio, result.target_seconds.value_or(*peer));
}

}  // namespace taskrun
