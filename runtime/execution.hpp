// A plan made ready on an engine. It runs any number of times, each from where the last ended.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <vector>

#include "runtime/host_view.hpp"
#include "runtime/metering.hpp"
#include "runtime/ranks/exchanger.hpp"
#include "runtime/recorder.hpp"
#include "runtime/script.hpp"
#include "scheduler/itinerary.hpp"

namespace taskrun {

class Execution {
 public:
  // Told the fraction of the tasks that are done, on the caller's thread, ten times a second. If it
  // throws, the run stops.
  using Progress = std::function<void(double)>;

  // Given some blocks of an output at one of the problem's output steps, counted from 0, on any
  // thread of rank 0. The view is valid during the call.
  using Scribe = std::function<void(std::int64_t record, int buffer, const HostView&)>;

  // All four must outlive it.
  Execution(const Problem& problem, const Platform& platform, const Plan& plan, Engine& engine,
            bool uses_meters = true, const Loans& loans = {});

  [[nodiscard]] const Problem& problem() const { return workspace_.problem; }
  [[nodiscard]] Engine& engine() const { return workspace_.engine; }
  // The task on its device, with the data where the last run left them.
  [[nodiscard]] BoundTask bind(int task, int device) const {
    return workspace_.bind(task, {device}, naming_);
  }

  // For inputs and outputs. After `overwrite` the host's copy counts, whatever it holds.
  HostView read(int buffer) { return take_to_host_memory(buffer, Access::read); }
  HostView overwrite(int buffer) { return take_to_host_memory(buffer, Access::write); }

  void fill_standard_case();

  // Throws RunError if a task fails; the buffers' contents are then undefined.
  Report run(const Progress& progress = {}, const Scribe& scribe = {});

  // The rest serves a hosted problem. Where one device does all and no data need to move, its runs
  // go past StarPU: on the calling thread, and for a GPU into a stream.

  // After this, the data are in the host's array or else in host memory. With a write, they count
  // only there.
  HostView take_home(int buffer, Access access);
  // Another array, whose contents count; or none, for the time being.
  void lend(int buffer, std::byte* array);
  void note_new_arguments(int task);
  // The device on which the next run would go past StarPU, or -1.
  [[nodiscard]] int direct_device() const;

  struct Launch {
    Progress progress{};
    Scribe scribe{};
    Stream stream = nullptr;  // for a direct run on a GPU; null: one of its own
    bool is_awaited = true;   // else `finish` may come too late for the meters
    // Asked at each pause, when nothing is under way, with the busy seconds so far. If so, `begin`
    // returns there.
    std::function<bool(double)> wants_new_plan{};
  };

  // The three parts of `run`. Only a direct run on a GPU is still under way after `begin`.
  void begin(const Launch& launch);
  void finish();
  [[nodiscard]] Report report() const;

  // The next `begin` goes on from the pause at which the other has returned. Its platform must
  // live.
  void take_over_from(Execution& other);
  [[nodiscard]] size_t events() const { return recorder_.events(); }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] const Plan& plan() const { return workspace_.plan; }
  void prepare_segments();
  void settle();
  void rehearse(const std::vector<PlanStep>& steps, Naming& naming);
  void submit(const std::vector<PlanStep>& steps);
  void submit_loop(const PlanStep& step);
  void submit_errand(const Errand& errand);
  void submit_move(const Errand& errand);
  void submit_segment(const Errand& errand);
  void submit_record(const Errand& errand);
  void submit_exchange(const Errand& errand);
  [[nodiscard]] bool ends_after(const Loop& loop, std::int64_t iteration);
  [[nodiscard]] bool stops_at_pause(const PlanStep& step);
  void end_others_if_failed();
  // `work` gives the number of tasks that it ran.
  void submit_piece(const Errand& errand, const Engine::Claims& claims,
                    std::function<double(Stream)> work, bool counts_tasks);
  void submit_to_starpu_policy(const Errand& errand);
  [[nodiscard]] Engine::Claims claims(const Errand& errand);
  void wait_until_pending(size_t at_most);
  HostView take_to_host_memory(int buffer, Access access);
  [[nodiscard]] HostView home_view(int buffer) const;

  Workspace workspace_;
  // By stage, segment and, under a dynamic policy, each device that may take it.
  std::vector<std::vector<std::map<int, Script>>> scripts_;
  std::vector<double> stage_tasks_;  // that one pass over each stage runs, as planned
  std::vector<bool> may_overrun_;    // by stage
  double all_tasks_ = 0;
  Naming naming_;
  Exchanger exchanger_;
  Itinerary itinerary_;
  Itinerary::Sink sink_;
  std::vector<Engine::Handle> tokens_;  // made when first held
  Metering metering_;
  int lone_device_;
  std::vector<bool> is_changed_;        // by buffer
  std::unique_ptr<StreamTimer> timer_;  // of the lone device
  bool is_stale_ = false;               // the replays hold old addresses or arguments

  // Of the current run.
  Launch launch_;
  struct Position {
    int loop;
    std::int64_t iterations;  // that are done
  };
  std::vector<Position> paused_at_, resumes_at_;  // from the innermost loop outward
  bool is_direct_ = false;
  bool is_queued_ = false;
  std::vector<Transfer> transfers_;
  std::vector<Energy> energy_;
  std::map<int, std::int64_t> records_;  // that have been begun, by dimension
  Clock::time_point next_progress_{};
  std::atomic<double> tasks_done_ = 0;
  Recorder recorder_;
};

// The device that runs every segment, in memory that holds all their data at once, or -1.
int lone_device_of(const Problem& problem, const Plan& plan);

}  // namespace taskrun
