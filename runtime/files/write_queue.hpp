// Writes that go on, in order, while their caller computes.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace taskrun {

class WriteQueue {
 public:
  explicit WriteQueue(double most_bytes) : most_bytes_(most_bytes), thread_([this] { work(); }) {}
  // Drops the writes that have not begun.
  ~WriteQueue();
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;

  // Both throw what an earlier write threw. This one waits while `most_bytes` are in the queue.
  void add(double bytes, std::function<void()> write);
  void finish();

 private:
  void work();
  void wait_until_at_most(double bytes, std::unique_lock<std::mutex>& lock);

  double most_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<double, std::function<void()>>> writes_;
  double bytes_ = 0;
  bool is_closing_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace taskrun
