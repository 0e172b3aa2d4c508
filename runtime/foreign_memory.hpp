// Memory that StarPU has no driver for, as a "disk" whose objects are device addresses. Its copies
// run on a thread for each direction, so no worker waits for them.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "devices/device.hpp"

namespace taskrun {

class ForeignMemory {
 public:
  using Failure = std::function<void(const std::exception_ptr&)>;

  // StarPU must be running. It never hears of a failure, since it would abort.
  ForeignMemory(Device& device, Failure fail);
  ~ForeignMemory();
  ForeignMemory(const ForeignMemory&) = delete;
  ForeignMemory& operator=(const ForeignMemory&) = delete;

  [[nodiscard]] int node() const;

 private:
  struct Node;

  class Channel {
   public:
    Channel();
    std::future<void> post(std::packaged_task<void()> copy);

   private:
    std::mutex mutex_;
    std::condition_variable_any posted_;
    std::deque<std::packaged_task<void()>> copies_;
    std::jthread thread_;
  };

  std::future<void> post(Channel& channel, std::function<void()> copy);
  std::future<void> read(void* host, const void* device, size_t bytes);
  std::future<void> write(void* device, const void* host, size_t bytes);

  Device& device_;
  Failure fail_;
  Channel inward_, outward_;
  Node* node_;
};

}  // namespace taskrun
