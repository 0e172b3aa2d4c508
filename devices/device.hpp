// What the runtime needs of a device: memory, and replays of recorded tasks.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "devices/kernel.hpp"
#include "graphs/platform.hpp"

namespace taskrun {

using Memory = std::shared_ptr<std::byte>;

struct BoundTask {
  const Kernel* kernel;
  const Codelet* codelet;
  std::vector<void*> data;
  BlockRange blocks;
  Cost cost;               // of these blocks
  std::int64_t grain = 1;  // blocks that a CPU's thread should get together
};

// For each of some launches, the earlier ones that it must follow.
using Needs = std::vector<std::vector<int>>;

class Replay {
 public:
  virtual ~Replay() = default;
  // Has the effect of running the tasks in order, `times` over. On a GPU it only enqueues them.
  virtual void run(std::int64_t times, Stream stream) = 0;
};

// Runs its tasks again and again while a scalar is too large, and tests that on the device.
class Iterator {
 public:
  struct Outcome {
    std::int64_t iterations;
    double value;
  };

  virtual ~Iterator() = default;
  // At least one iteration. Waits for the last.
  virtual Outcome run(std::int64_t most_iterations, Stream stream) = 0;
};

struct EndTest {
  const void* scalar;
  Precision precision;
  double below;
};

// For a device whose kernels return when they are done.
std::unique_ptr<Replay> replay_in_turn(std::span<const BoundTask> tasks);

// Times work that is put into a GPU's stream.
class StreamTimer {
 public:
  virtual ~StreamTimer() = default;
  virtual void start(Stream stream) = 0;
  virtual void stop(Stream stream) = 0;
  // Waits for the work, and gives its seconds.
  virtual double wait() = 0;
};

class Device {
 public:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}
  virtual ~Device() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }

  virtual Memory allocate(std::int64_t bytes) = 0;
  // Both wait for the stream's earlier work, and for the copy.
  virtual void copy_to_host(void* host, const void* device, size_t bytes, Stream stream) = 0;
  virtual void copy_from_host(void* device, const void* host, size_t bytes, Stream stream) = 0;
  // Keeps host memory ready for this device's transfers while the result lives.
  virtual std::shared_ptr<void> pin(void* /*host*/, std::int64_t /*bytes*/) { return nullptr; }

  virtual std::unique_ptr<Replay> record(std::span<const BoundTask> tasks) = 0;
  // Otherwise the host has to make the test, and `record_until` gives null.
  [[nodiscard]] virtual bool tests_loops() const { return false; }
  virtual std::unique_ptr<Iterator> record_until(std::span<const BoundTask>, const EndTest&) {
    return nullptr;
  }
  // A loop is unrolled until its replay holds about this many tasks.
  [[nodiscard]] virtual int tasks_per_replay() const { return 1; }

  // For a kernel that is being recorded: calls `launch` for each, in order. A GPU then runs them
  // side by side as far as their needs allow.
  virtual void branch(const Needs& needs, const std::function<void(int)>& launch, Stream) const {
    for (int index = 0; index < std::ssize(needs); ++index) launch(index);
  }

  // Both null for a device whose replays return only when they are done.
  virtual std::unique_ptr<StreamTimer> make_timer() { return nullptr; }
  [[nodiscard]] virtual Stream own_stream() const { return nullptr; }

  // Which of a CPU's threads is calling, from 0.
  [[nodiscard]] virtual int thread() const { return 0; }

  struct Piece {
    std::int64_t group, index;
    int thread;
  };

  // Calls `work` for each piece of each group, in about that order. A CPU uses all its threads,
  // which only a kernel that takes fields may ask for while it runs. A thread starts on the same
  // group each time, whose data are in its cache, and then helps with the others.
  virtual void share_out(std::int64_t groups, std::int64_t pieces,
                         const std::function<void(Piece)>& work) {
    for (std::int64_t group = 0; group < groups; ++group)
      for (std::int64_t index = 0; index < pieces; ++index) work({group, index, 0});
  }

  // What `make` gives, unless a kernel on this device still has the object of that name.
  template <class Make>
  auto shared(const std::string& name, const Make& make) {
    using Pointer = decltype(make());
    auto object = std::static_pointer_cast<typename Pointer::element_type>(shared_[name].lock());
    if (!object) shared_[name] = object = make();
    return object;
  }

  // Zeroed memory that all kernels which ask for this size share, and only read.
  Memory shared_zeros(std::int64_t bytes);

  // The run has failed or was stopped, so a long kernel need not finish.
  std::atomic<bool> is_abandoned = false;

 private:
  DeviceInfo info_;
  std::map<std::string, std::weak_ptr<void>> shared_;
};

// Whether a kernel that goes through so many bytes had better write its outputs past the cache. A
// large last-level cache is shared with others, so only a core's own part is counted on.
inline bool outgrows_cache(const KernelSetup& setup, std::uint64_t bytes) {
  constexpr std::uint64_t cache_of_a_thread = 2 << 20;
  return !setup.is_chained && bytes > cache_of_a_thread * setup.device.info().threads;
}

// Copies of tables, in a device's memory.
class Tables {
 public:
  explicit Tables(Device& device) : device_(device) {}

  template <class Entry>
  const Entry* add(std::vector<Entry> table) {
    if (device_.info().kind != DeviceKind::cuda) {
      const auto kept = std::make_shared<std::vector<Entry>>(std::move(table));
      kept_.push_back(kept);
      return kept->data();
    }
    const auto bytes = static_cast<std::int64_t>(table.size() * sizeof(Entry));
    const Memory memory = device_.allocate(bytes + 1);
    device_.copy_from_host(memory.get(), table.data(), bytes, nullptr);
    kept_.push_back(memory);
    return reinterpret_cast<const Entry*>(memory.get());
  }

 private:
  Device& device_;
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace taskrun
