#include "devices/cpu/cpu_replay.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <thread>

namespace taskrun {
namespace {

constexpr double waking_seconds = 5e-6;

thread_local int lane_of_thread = 0;

// Spins at first, since most barriers open within a microsecond.
class Backoff {
 public:
  void wait() {
    constexpr int spins = 2000;
    constexpr int yields = 500;
    if (++rounds_ < spins) {
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    } else if (rounds_ < spins + yields) {
      std::this_thread::yield();
    } else {
      rounds_ = spins + yields;
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  [[nodiscard]] bool has_waited() const { return rounds_ > 100; }

 private:
  int rounds_ = 0;
};

// One run of a Phases. oneTBB promises no thread, so any thread can take any lane's units, and
// one thread alone finishes them all.
class Team {
 public:
  Team(const Phases& phases, std::int64_t times)
      : phases_(phases), times_(times), units_(phases.ends.back()), lanes_(phases.lanes.size()) {}

  void work(size_t own) {
    lane_of_thread = static_cast<int>(own);
    lanes_[own].attended.store(true, std::memory_order_relaxed);
    // A latecomer starts where the others are.
    const std::int64_t finished = lanes_[own].done.load(std::memory_order_acquire) / units_;
    for (std::int64_t pass = std::max<std::int64_t>(finished - 1, 0); pass < times_; ++pass) {
      std::int64_t start = 0;
      for (const std::int64_t end : phases_.ends) {
        take(own, pass * units_, end);
        for (size_t step = 1; step <= lanes_.size(); ++step) {
          const size_t lane = own + step - (own + step < lanes_.size() ? 0 : lanes_.size());
          if (!await(lane, pass * units_, end, end - start > 1)) return;
        }
        start = end;
      }
    }
  }

  void give_up() { failed_.store(true); }

 private:
  // Counts of units, over all passes. Each has a cache line of its own, as others spin on `done`.
  struct Progress {
    alignas(64) std::atomic<std::int64_t> taken{0};
    alignas(64) std::atomic<std::int64_t> done{0};
    std::atomic<bool> attended{false};
  };

  void take(size_t index, std::int64_t base, std::int64_t end) {
    Progress& progress = lanes_[index];
    const Phases::Lane& lane = phases_.lanes[index];
    std::int64_t next = progress.taken.load(std::memory_order_relaxed);
    while (next < base + end) {
      if (!progress.taken.compare_exchange_weak(next, next + 1, std::memory_order_relaxed))
        continue;
      const auto unit = static_cast<size_t>(next++ - base);
      for (size_t call = lane.unit_starts[unit]; call < lane.unit_starts[unit + 1]; ++call)
        lane.calls[call]();
      progress.done.fetch_add(1, std::memory_order_release);
    }
  }

  // False if the run has failed. Helping costs the lane's own thread its cache line, so in short
  // phases it waits a little first.
  bool await(size_t index, std::int64_t base, std::int64_t end, bool is_long) {
    const Progress& progress = lanes_[index];
    for (Backoff backoff; progress.done.load(std::memory_order_acquire) < base + end;) {
      if (is_long || backoff.has_waited() || !progress.attended.load(std::memory_order_relaxed)) {
        if (failed_.load(std::memory_order_relaxed)) return false;
        take(index, base, end);
      }
      backoff.wait();
    }
    return true;
  }

  const Phases& phases_;
  std::int64_t times_;
  std::int64_t units_;  // of one lane in one pass
  std::vector<Progress> lanes_;
  std::atomic<bool> failed_{false};
};

bool takes_fields(const BoundTask& task) { return task.codelet->takes_fields; }

class Turns : public Replay {
 public:
  Turns(CpuDevice& device, std::span<const BoundTask> tasks) {
    for (auto first = tasks.begin(); first != tasks.end();) {
      const auto end =
          takes_fields(*first) ? first + 1 : std::find_if(first, tasks.end(), takes_fields);
      turns_.emplace_back(device, std::span(first, end));
      first = end;
    }
  }

  void run(std::int64_t times, Stream stream) override {
    for (std::int64_t pass = 0; pass < times; ++pass)
      for (CpuReplay& turn : turns_) turn.run(1, stream);
  }

 private:
  std::deque<CpuReplay> turns_;
};

}  // namespace

std::unique_ptr<Replay> record_on_cpu(CpuDevice& device, std::span<const BoundTask> tasks) {
  if (std::any_of(tasks.begin(), tasks.end(), takes_fields))
    return std::make_unique<Turns>(device, tasks);
  return std::make_unique<CpuReplay>(device, tasks);
}

CpuReplay::CpuReplay(CpuDevice& device, std::span<const BoundTask> tasks) : device_(device) {
  for (const BoundTask& task : tasks) data_.insert(data_.end(), task.data.begin(), task.data.end());
  void* const* data = data_.data();
  for (const BoundTask& task : tasks) {
    in_order_.push_back({task.kernel, data, task.blocks});
    data += task.data.size();
  }
  if (device.info().threads > 1 && std::none_of(tasks.begin(), tasks.end(), takes_fields))
    phases_ = schedule_phases(in_order_, tasks, device.info());
}

int CpuReplay::current_lane() { return lane_of_thread; }

void CpuReplay::run(std::int64_t times, Stream) {
  lane_of_thread = 0;
  if (phases_.seconds_saved * static_cast<double>(times) < waking_seconds) {
    for (std::int64_t pass = 0; pass < times; ++pass)
      for (const KernelCall& call : in_order_) call();
    return;
  }
  Team team(phases_, times);
  device_.parallel_for(std::ssize(phases_.lanes), [&](std::int64_t first, std::int64_t) {
    try {
      team.work(first);
    } catch (...) {
      team.give_up();
      throw;
    }
  });
}

}  // namespace taskrun
