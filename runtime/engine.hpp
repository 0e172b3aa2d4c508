// StarPU behind a small interface: a worker for each device, handles over memory that the caller
// owns, and tasks that StarPU orders and feeds with data.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "devices/cpu/cpu_device.hpp"
#include "runtime/report.hpp"
#include "runtime/starpu_session.hpp"

struct _starpu_data_state;  // NOLINT(bugprone-reserved-identifier): StarPU's name

namespace taskrun {

class ForeignMemory;

class Engine {
 public:
  using Handle = _starpu_data_state*;

  struct Use {
    Handle handle;
    Access access;
  };

  // Holders of one token run in the order of submission, whatever their data. Each may be null.
  struct Claims {
    std::array<Handle, 2> tokens{};
    std::vector<Use> data{};
  };

  // What a task would cost on a device that can run it.
  struct Offer {
    int device;
    double seconds;
    double joules;
  };

  // Both get the device.
  using Work = std::function<void(int, Stream)>;
  using Notice = std::function<void(int)>;

  // Workers are paused except while one of these lives.
  class Awake {
   public:
    explicit Awake(Engine& engine);
    ~Awake();
    Awake(const Awake&) = delete;
    Awake& operator=(const Awake&) = delete;

   private:
    Engine& engine_;
  };

  // In the order of the platform, with null for devices that no plan uses. `needs` gets their
  // workers. Without it, StarPU does not start: there are no handles, and nothing can be submitted.
  explicit Engine(std::vector<std::unique_ptr<Device>> devices,
                  std::optional<StarpuNeeds> needs = StarpuNeeds());
  ~Engine();

  [[nodiscard]] bool has_workers() const { return session_.has_value(); }
  // Null for a job of one process.
  [[nodiscard]] Ranks* ranks() const { return ranks_; }
  [[nodiscard]] Device& device(int index) const { return *devices_[index]; }
  [[nodiscard]] CpuDevice& host_cpu() const { return dynamic_cast<CpuDevice&>(device(0)); }

  // `addresses` is by memory, and null where the data never go. They are valid at `home`.
  Handle make_handle(int home, std::span<std::byte* const> addresses, std::int64_t bytes);
  // For a message, in host memory alone.
  static Handle make_host_handle(std::byte* start, std::int64_t bytes, std::int64_t rows,
                                 std::int64_t pitch);
  static Handle make_token();
  // Without sending the data home.
  static void release(Handle handle);

  // `work` runs on the device's worker unless a task has failed; `done` follows when the device
  // has finished it.
  void submit(int device, const Claims& claims, Work work, Notice done = {});
  // The same on the device that StarPU's policy picks.
  void submit_anywhere(std::vector<Offer> offers, int priority, const Claims& claims, Work work,
                       Notice done);
  // A task that only takes its data in a memory. `ready` comes when they may start to move.
  void submit_to_memory(int memory, const Claims& claims, Notice ready = {}, Notice done = {});

  // False if the time ran out first.
  bool wait_until_pending(size_t at_most, std::chrono::steady_clock::time_point deadline);
  void wait_for_all();

  // Makes later tasks skip their work. The first failure is kept.
  void fail(const std::exception_ptr& failure);
  [[nodiscard]] std::exception_ptr failure();
  [[nodiscard]] bool has_failed() { return failure() != nullptr; }
  // Clears the failure, and throws it if there was one.
  void rethrow_failure();

  // Since the last call. Nothing if StarPU's counts are not this engine's alone.
  std::optional<std::vector<Transfer>> take_transfers();

 private:
  struct Worker;
  struct Job;
  class Codelets;

  void submit(std::unique_ptr<Job> job, const Claims& claims, int priority = 0);
  [[nodiscard]] int device_of(int worker) const;

  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<Worker> workers_;  // by device
  Ranks* ranks_ = nullptr;
  std::shared_ptr<Codelets> codelets_;
  std::optional<StarpuSession> session_;
  std::vector<std::unique_ptr<ForeignMemory>> foreign_memories_;
  std::array<Handle, 2> no_tokens_{};

  std::mutex mutex_;
  std::condition_variable finished_;
  size_t pending_ = 0;
  size_t wake_at_ = 0;
  std::exception_ptr failure_;
};

}  // namespace taskrun
