#include "runtime/files/write_queue.hpp"

namespace taskrun {

WriteQueue::~WriteQueue() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void WriteQueue::add(double bytes, std::function<void()> write) {
  std::unique_lock lock(mutex_);
  wait_until_at_most(most_bytes_, lock);
  bytes_ += bytes;
  writes_.emplace_back(bytes, std::move(write));
  changed_.notify_all();
}

void WriteQueue::finish() {
  std::unique_lock lock(mutex_);
  wait_until_at_most(0, lock);
}

void WriteQueue::wait_until_at_most(double bytes, std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [&] { return bytes_ <= bytes || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

void WriteQueue::work() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [this] { return !writes_.empty() || is_closing_; });
    if (is_closing_) return;
    auto [bytes, write] = std::move(writes_.front());
    writes_.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      std::exchange(write, nullptr)();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    bytes_ -= bytes;
    changed_.notify_all();
  }
}

}  // namespace taskrun
