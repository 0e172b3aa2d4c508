// One plan of a host's job, set up: its runs, and its dealings with the host's arrays.
#pragma once

#include "interfaces/cpp/bindings.hpp"
#include "interfaces/cpp/courier.hpp"
#include "runtime/job.hpp"

namespace taskrun {

struct HostStream {
  Stream stream;
  int gpu;  // that was current when the host named it
};

class HostedRun {
 public:
  // `bindings` must outlive it, and `stream` too. No run may be under way when it ends.
  HostedRun(PlannedJob planned, const Bindings& bindings, const std::optional<HostStream>& stream);
  HostedRun(const HostedRun&) = delete;
  HostedRun& operator=(const HostedRun&) = delete;

  [[nodiscard]] const PlannedJob& job() const { return job_; }
  [[nodiscard]] bool has_run() const { return has_run_; }
  [[nodiscard]] std::int64_t bytes_copied() const { return bytes_copied_; }
  [[nodiscard]] Report report() const { return started_.execution.report(); }
  [[nodiscard]] Engine& engine() { return started_.engine; }
  [[nodiscard]] Stream host_stream() const;

  // False, with nothing changed, if the other problem differs in more than its arguments.
  bool take_arguments(Problem problem, const Catalog& catalog, const PlanningOptions& options);

  // For a buffer's array that is like the last. Between the two, nothing can run.
  void let_go(int buffer);
  void take_up(int buffer);
  void acquire(int buffer, Access access);
  // Both for any input or output.
  void read(int buffer, const Located& to);
  void write(int buffer, const Located& from);

  void run(const Execution::Progress& progress);
  void start();
  // Throws what the run threw, once.
  void wait(const Execution::Progress& progress = {});

 private:
  [[nodiscard]] Execution& execution() { return started_.execution; }
  [[nodiscard]] std::optional<int> gpu_of_host() const;
  [[nodiscard]] Located home(int buffer, Access access);
  [[nodiscard]] bool only_queues();
  void follow_host_stream();
  void perform(const Execution::Progress& progress);
  void hand_over();

  PlannedJob job_;
  const Bindings& bindings_;
  const std::optional<HostStream>& stream_;
  StartedJob started_;
  std::vector<int> cpus_;
  std::set<int> copied_;    // the buffers whose arrays tasks do not work in
  std::set<int> newer_;     // those of them whose arrays the host may have changed
  std::set<int> outdated_;  // those that runs have changed since
  std::optional<decltype(Problem::parameters)> next_parameters_;  // a report has the last run's
  std::int64_t bytes_copied_ = 0;
  bool has_run_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::future<void> under_way_;
  std::optional<Courier> courier_;
};

}  // namespace taskrun
