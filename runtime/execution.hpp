// A plan made ready on an engine. It runs any number of times, each from where the last ended.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <vector>

#include "runtime/host_view.hpp"
#include "runtime/metering.hpp"
#include "runtime/script.hpp"

namespace taskrun {

class Execution {
 public:
  // Told the fraction of the tasks that are done, on the caller's thread, ten times a second. If it
  // throws, the run stops.
  using Progress = std::function<void(double)>;

  // All four must outlive it.
  Execution(const Problem& problem, const Platform& platform, const Plan& plan, Engine& engine);

  [[nodiscard]] const Problem& problem() const { return workspace_.problem; }
  [[nodiscard]] Engine& engine() const { return workspace_.engine; }

  // For inputs and outputs. After `overwrite` the host's copy counts, whatever it holds.
  HostView read(int buffer) { return on_host(buffer, Access::read); }
  HostView overwrite(int buffer) { return on_host(buffer, Access::write); }

  void fill_standard_case();

  // Throws RunError if a task fails; the buffers' contents are then undefined.
  Report run(const Progress& progress = {});

 private:
  using Clock = std::chrono::steady_clock;

  struct Prepared {
    std::unique_ptr<Script> script;
    Engine::Handle token;
  };

  struct Tally {
    double tasks = 0;
    double busy_seconds = 0;
    Clock::time_point busy_until{};
  };

  void prepare_segments();
  void rehearse(const std::vector<PlanStep>& steps, Naming& naming);
  void submit(const std::vector<PlanStep>& steps);
  void submit_loop(const PlanStep& step);
  void submit_stage(int index);
  void submit_segment(int stage_index, size_t segment_index);
  void submit_to_host(int buffer, Access access);
  [[nodiscard]] Engine::Claims claims(const std::vector<PartAccess>& accesses,
                                      Engine::Handle token) const;
  void wait_until_pending(size_t at_most);
  HostView on_host(int buffer, Access access);
  Report make_report(double seconds);

  Workspace workspace_;
  std::vector<std::vector<Prepared>> prepared_;  // by stage and segment
  std::vector<double> stage_tasks_;              // that one pass over each stage runs, at most
  double all_tasks_ = 0;
  Naming naming_;
  Metering metering_;

  // Of the current run.
  Progress progress_;
  Clock::time_point next_progress_{};
  std::atomic<double> tasks_done_ = 0;
  std::vector<Tally> tallies_;  // by device
};

}  // namespace taskrun
