#include "runtime/foreign_memory.hpp"

#include <starpu.h>

#include <list>

#include "graphs/error.hpp"

namespace taskrun {

ForeignMemory::Channel::Channel()
    : thread_([this](const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (posted_.wait(lock, stop, [this] { return !copies_.empty(); })) {
          std::packaged_task<void()> copy = std::move(copies_.front());
          copies_.pop_front();
          lock.unlock();
          copy();
          lock.lock();
        }
      }) {}

std::future<void> ForeignMemory::Channel::post(std::packaged_task<void()> copy) {
  std::future<void> done = copy.get_future();
  const std::scoped_lock lock(mutex_);
  copies_.push_back(std::move(copy));
  posted_.notify_one();
  return done;
}

// StarPU has few nodes, and forgets none until it stops. So the jobs of a process take turns in
// them.
struct ForeignMemory::Node {
  struct All {
    std::mutex mutex;
    std::list<Node> nodes;
  };

  static All& all() {
    static auto* const one = new All;  // a host's static job may outlive any static of ours
    return *one;
  }

  static Node* take(ForeignMemory& user) {
    const std::scoped_lock lock(all().mutex);
    for (Node& node : all().nodes) {
      if (node.user != nullptr) continue;
      node.user = &user;
      return &node;
    }
    if (starpu_memory_nodes_get_count() == STARPU_MAXNODES)
      throw InputError("{}: StarPU has no more than {} memories; end another job first",
                       user.device_.info().name, STARPU_MAXNODES);
    static starpu_disk_ops shared_operations = operations();
    Node& node = all().nodes.emplace_back(Node{&user, -1});
    node.number = starpu_disk_register(&shared_operations, &node, -1);
    return &node;
  }

  static starpu_disk_ops operations() {
    using Request = std::future<void>;
    starpu_disk_ops ops{};
    ops.plug = [](void* node, starpu_ssize_t) { return node; };
    ops.unplug = [](void* node) {
      const std::scoped_lock lock(all().mutex);
      all().nodes.remove_if([node](const Node& known) { return &known == node; });
    };
    ops.bandwidth = [](unsigned, void*) { return 1; };
    ops.read = [](void* node, void* address, void* to, off_t offset, size_t bytes) {
      static_cast<Node*>(node)->user->read(to, static_cast<char*>(address) + offset, bytes).wait();
      return 0;
    };
    ops.write = [](void* node, void* address, const void* from, off_t offset, size_t bytes) {
      static_cast<Node*>(node)
          ->user->write(static_cast<char*>(address) + offset, from, bytes)
          .wait();
      return 0;
    };
    ops.async_read = [](void* node, void* address, void* to, off_t offset, size_t bytes) -> void* {
      return new Request(
          static_cast<Node*>(node)->user->read(to, static_cast<char*>(address) + offset, bytes));
    };
    ops.async_write = [](void* node, void* address, void* from, off_t offset,
                         size_t bytes) -> void* {
      return new Request(
          static_cast<Node*>(node)->user->write(static_cast<char*>(address) + offset, from, bytes));
    };
    ops.wait_request = [](void* request) { static_cast<Request*>(request)->wait(); };
    ops.test_request = [](void* request) {
      return static_cast<int>(static_cast<Request*>(request)->wait_for(std::chrono::seconds(0)) ==
                              std::future_status::ready);
    };
    ops.free_request = [](void* request) { delete static_cast<Request*>(request); };
    return ops;
  }

  ForeignMemory* user;
  int number;
};

ForeignMemory::ForeignMemory(Device& device, Failure fail)
    : device_(device), fail_(std::move(fail)), node_(Node::take(*this)) {}

ForeignMemory::~ForeignMemory() {
  const std::scoped_lock lock(Node::all().mutex);
  node_->user = nullptr;
}

int ForeignMemory::node() const { return node_->number; }

std::future<void> ForeignMemory::post(Channel& channel, std::function<void()> copy) {
  return channel.post(std::packaged_task<void()>([this, copy = std::move(copy)] {
    try {
      copy();
    } catch (...) {
      fail_(std::current_exception());
    }
  }));
}

std::future<void> ForeignMemory::read(void* host, const void* device, size_t bytes) {
  return post(outward_, [=, this] { device_.copy_to_host(host, device, bytes, nullptr); });
}

std::future<void> ForeignMemory::write(void* device, const void* host, size_t bytes) {
  return post(inward_, [=, this] { device_.copy_from_host(device, host, bytes, nullptr); });
}

}  // namespace taskrun
