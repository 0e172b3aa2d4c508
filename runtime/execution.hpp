// A plan made ready on an engine. It runs any number of times, each from where the last ended.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <vector>

#include "runtime/host_view.hpp"
#include "runtime/metering.hpp"
#include "runtime/recorder.hpp"
#include "runtime/script.hpp"
#include "scheduler/itinerary.hpp"

namespace taskrun {

class Execution {
 public:
  // Told the fraction of the tasks that are done, on the caller's thread, ten times a second. If it
  // throws, the run stops.
  using Progress = std::function<void(double)>;

  // Given some blocks of an output at one of the problem's output steps, counted from 0, on a
  // worker's thread. The view is valid during the call.
  using Scribe = std::function<void(std::int64_t record, int buffer, const HostView&, BlockRange)>;

  // All four must outlive it.
  Execution(const Problem& problem, const Platform& platform, const Plan& plan, Engine& engine,
            bool uses_meters = true);

  [[nodiscard]] const Problem& problem() const { return workspace_.problem; }
  [[nodiscard]] Engine& engine() const { return workspace_.engine; }
  // The task on its device, with the data where the last run left them.
  [[nodiscard]] BoundTask bind(int task, int device) const {
    return workspace_.bind(task, {device}, naming_);
  }

  // For inputs and outputs. After `overwrite` the host's copy counts, whatever it holds.
  HostView read(int buffer) { return on_host(buffer, Access::read); }
  HostView overwrite(int buffer) { return on_host(buffer, Access::write); }

  void fill_standard_case();

  // Throws RunError if a task fails; the buffers' contents are then undefined.
  Report run(const Progress& progress = {}, const Scribe& scribe = {});

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] const Plan& plan() const { return workspace_.plan; }
  void prepare_segments();
  void rehearse(const std::vector<PlanStep>& steps, Naming& naming);
  void submit(const std::vector<PlanStep>& steps);
  void submit_loop(const PlanStep& step);
  void submit_errand(const Errand& errand);
  void submit_move(const Errand& errand);
  void submit_segment(const Errand& errand);
  void submit_record(const Errand& errand);
  void submit_to_starpu_policy(const Errand& errand);
  [[nodiscard]] Engine::Claims claims(const Errand& errand);
  void wait_until_pending(size_t at_most);
  HostView on_host(int buffer, Access access);
  [[nodiscard]] HostView host_view(int buffer) const;

  Workspace workspace_;
  // By stage, segment and, under a dynamic policy, each device that may take it.
  std::vector<std::vector<std::map<int, Script>>> scripts_;
  std::vector<double> stage_tasks_;  // that one pass over each stage runs, at most
  double all_tasks_ = 0;
  Naming naming_;
  Itinerary itinerary_;
  Itinerary::Sink sink_;
  std::vector<Engine::Handle> tokens_;  // made when first held
  Metering metering_;

  // Of the current run.
  Progress progress_;
  Scribe scribe_;
  std::map<int, std::int64_t> records_;  // that have been begun, by dimension
  Clock::time_point next_progress_{};
  std::atomic<double> tasks_done_ = 0;
  Recorder recorder_;
};

}  // namespace taskrun
