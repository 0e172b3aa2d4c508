#include "devices/cpu/phases.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace taskrun {
namespace {

constexpr double barrier_seconds = 0.1e-6;
// Long phases come in units of about this length, so that a slow thread can be helped.
constexpr double unit_seconds = 50e-6;
constexpr double most_units = 64;

// Tasks of one wave do not depend on each other, and each is in the earliest wave that it can be.
std::vector<std::vector<size_t>> waves_of(std::span<const BoundTask> tasks) {
  struct Ready {
    size_t to_read = 0;
    size_t to_write = 0;
  };
  std::unordered_map<const void*, Ready> ready;
  std::vector<std::vector<size_t>> waves;
  for (size_t index = 0; index < tasks.size(); ++index) {
    const BoundTask& task = tasks[index];
    const auto writes = [&](size_t port) {
      return task.codelet->port(port).access != Access::read;
    };
    size_t wave = 0;
    for (size_t port = 0; port < task.data.size(); ++port) {
      const Ready& buffer = ready[task.data[port]];
      wave = std::max(wave, writes(port) ? buffer.to_write : buffer.to_read);
    }
    for (size_t port = 0; port < task.data.size(); ++port) {
      Ready& buffer = ready[task.data[port]];
      buffer.to_write = std::max(buffer.to_write, wave + 1);
      if (writes(port)) buffer.to_read = wave + 1;
    }
    if (wave == waves.size()) waves.emplace_back();
    waves[wave].push_back(index);
  }
  return waves;
}

class Scheduler {
 public:
  Scheduler(std::span<const KernelCall> calls, std::span<const BoundTask> tasks,
            const DeviceInfo& device)
      : calls_(calls), tasks_(tasks), threads_(device.threads) {
    phases_.lanes.resize(device.threads);
    for (const BoundTask& task : tasks)
      seconds_.push_back(
          device.launch_seconds +
          threads_ * std::max(task.cost.flops / device.flops, task.cost.bytes / device.bandwidth));
  }

  // Waves too short to pay for a barrier run on, one after another, in the first lane.
  void add(const std::vector<size_t>& wave) {
    double total = 0;
    double longest_block = 0;
    for (const size_t task : wave) {
      total += seconds_[task];
      longest_block = std::max(longest_block, block_seconds(task));
    }
    const double saved = total - std::max(total / threads_, longest_block) - barrier_seconds;
    if (saved <= 0) {
      for (const size_t task : wave) phases_.lanes[0].calls.push_back(calls_[task]);
      serial_phase_open_ = true;
      return;
    }
    close_serial_phase();
    spread(wave, total);
    phases_.seconds_saved += saved;
  }

  Phases finish() && {
    close_serial_phase();
    return std::move(phases_);
  }

 private:
  [[nodiscard]] double block_seconds(size_t task) const {
    return seconds_[task] / static_cast<double>(calls_[task].blocks.size());
  }

  void close_serial_phase() {
    if (!std::exchange(serial_phase_open_, false)) return;
    for (Phases::Lane& lane : phases_.lanes) lane.unit_starts.push_back(lane.calls.size());
    end_phase();
    phases_.seconds_saved -= barrier_seconds;
  }

  void end_phase() { phases_.ends.push_back(std::ssize(phases_.lanes[0].unit_starts) - 1); }

  // Cuts the wave, in program order, into equal units. Neighbours stay on one thread, and a
  // buffer's blocks meet the same thread in each wave.
  void spread(const std::vector<size_t>& wave, double total) {
    const auto per_lane =
        static_cast<size_t>(std::clamp(total / threads_ / unit_seconds, 1.0, most_units));
    const size_t units = per_lane * phases_.lanes.size();
    auto task = wave.begin();
    std::int64_t next_block = calls_[*task].blocks.first;
    double given = 0;
    for (size_t unit = 0; unit < units; ++unit) {
      Phases::Lane& lane = phases_.lanes[unit / per_lane];
      const double goal = total * static_cast<double>(unit + 1) / static_cast<double>(units);
      while (task != wave.end()) {
        KernelCall call = calls_[*task];
        const std::int64_t left = call.blocks.end - next_block;
        const auto grain = static_cast<double>(tasks_[*task].grain);
        const double fitting = grain * std::round((goal - given) / block_seconds(*task) / grain);
        const std::int64_t blocks = unit + 1 == units || fitting >= static_cast<double>(left)
                                        ? left
                                        : static_cast<std::int64_t>(fitting);
        if (blocks <= 0) break;
        call.blocks = {next_block, next_block + blocks};
        lane.calls.push_back(call);
        given += static_cast<double>(blocks) * block_seconds(*task);
        next_block += blocks;
        if (blocks == left && ++task != wave.end()) next_block = calls_[*task].blocks.first;
      }
      lane.unit_starts.push_back(lane.calls.size());
    }
    end_phase();
  }

  std::span<const KernelCall> calls_;
  std::span<const BoundTask> tasks_;
  double threads_;
  std::vector<double> seconds_;  // of each task, on one thread
  Phases phases_;
  bool serial_phase_open_ = false;
};

}  // namespace

Phases schedule_phases(std::span<const KernelCall> calls, std::span<const BoundTask> tasks,
                       const DeviceInfo& device) {
  Scheduler scheduler(calls, tasks, device);
  for (const std::vector<size_t>& wave : waves_of(tasks)) scheduler.add(wave);
  return std::move(scheduler).finish();
}

}  // namespace taskrun
