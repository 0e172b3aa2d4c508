// StarPU behind a small interface: a worker for each device, handles over memory that the caller
// owns, and tasks that StarPU orders and feeds with data.
#pragma once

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

class Engine {
 public:
  using Handle = _starpu_data_state*;

  struct Claim {
    Handle handle;
    Access access;
  };

  // Holders of one token run in the order of submission, whatever their data. May be null.
  struct Claims {
    Handle token = nullptr;
    std::vector<Claim> data{};
  };

  // StarPU's last idle worker spins, so workers are paused except while one of these lives.
  class Awake {
   public:
    explicit Awake(Engine& engine);
    ~Awake();
    Awake(const Awake&) = delete;
    Awake& operator=(const Awake&) = delete;

   private:
    Engine& engine_;
  };

  // In the order of the platform, with null for devices that no plan uses.
  explicit Engine(std::vector<std::unique_ptr<Device>> devices);
  ~Engine();

  [[nodiscard]] Device& device(int index) const { return *devices_[index]; }
  [[nodiscard]] CpuDevice& host_cpu() const { return dynamic_cast<CpuDevice&>(device(0)); }

  // `addresses` is by memory, and null where the data never go. They are valid at `home`.
  Handle make_handle(int home, std::span<std::byte* const> addresses, std::int64_t blocks,
                     std::int64_t block_bytes);
  static Handle make_token();
  // Without sending the data home.
  static void release(Handle handle);

  // `work` runs on the device's worker unless a task has failed; `done` follows when the device
  // has finished it.
  void submit(int device, const Claims& claims, std::function<void(Stream)> work,
              std::function<void()> done);
  // A task that only takes its data in host memory.
  void submit_to_host(const Claims& claims);

  // False if the time ran out first.
  bool wait_until_pending(size_t at_most, std::chrono::steady_clock::time_point deadline);
  void wait_for_all();

  // Makes later tasks skip their work. The first failure is kept.
  void fail(const std::exception_ptr& failure);
  [[nodiscard]] bool has_failed();
  // Clears the failure, and throws it if there was one.
  void rethrow_failure();

  // Since the last call.
  std::vector<Transfer> take_transfers();

 private:
  struct Worker;
  struct Job;

  void submit(Worker& worker, const Claims& claims, std::unique_ptr<Job> job);

  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<Worker> workers_;  // by device, and last the one for `submit_to_host`
  StarpuSession session_;
  Handle no_token_ = nullptr;
  int awake_ = 0;

  std::mutex mutex_;
  std::condition_variable finished_;
  size_t pending_ = 0;
  size_t wake_at_ = 0;
  std::exception_ptr failure_;
};

}  // namespace taskrun
