// A thread that runs a job while the host's own goes on. It sleeps in between.
#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace taskrun {

class Courier {
 public:
  explicit Courier(std::vector<int> cpus);
  ~Courier();
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;

  // The one before must have ended.
  std::future<void> take(std::function<void()> errand);

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable called_;
  std::packaged_task<void()> next_;
  bool is_dismissed_ = false;
  std::thread thread_;
};

}  // namespace taskrun
