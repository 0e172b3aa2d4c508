#include "interfaces/cpp/courier.hpp"

#include "devices/cpu/stacks.hpp"
#include "devices/cpu/topology.hpp"

namespace taskrun {

Courier::Courier(std::vector<int> cpus) {
  const LargeStacks stacks;
  thread_ = std::thread([this, cpus = std::move(cpus)] {
    bind_thread(cpus);
    serve();
  });
}

Courier::~Courier() {
  {
    const std::scoped_lock lock(mutex_);
    is_dismissed_ = true;
  }
  called_.notify_one();
  thread_.join();
}

std::future<void> Courier::take(std::function<void()> errand) {
  std::packaged_task<void()> task(std::move(errand));
  std::future<void> end = task.get_future();
  {
    const std::scoped_lock lock(mutex_);
    next_ = std::move(task);
  }
  called_.notify_one();
  return end;
}

void Courier::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    called_.wait(lock, [this] { return next_.valid() || is_dismissed_; });
    if (!next_.valid()) return;
    std::packaged_task<void()> task = std::move(next_);
    lock.unlock();
    task();
  }
}

}  // namespace taskrun
