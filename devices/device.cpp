#include "devices/device.hpp"

#include <algorithm>

namespace taskrun {
namespace {

class InTurn : public Replay {
 public:
  explicit InTurn(std::span<const BoundTask> tasks) : tasks_(tasks.begin(), tasks.end()) {}

  void run(std::int64_t times, Stream) override {
    for (; times > 0; --times)
      for (const BoundTask& task : tasks_) task.kernel->run(task.data.data(), task.blocks, nullptr);
  }

 private:
  std::vector<BoundTask> tasks_;
};

}  // namespace

std::unique_ptr<Replay> replay_in_turn(std::span<const BoundTask> tasks) {
  return std::make_unique<InTurn>(tasks);
}

Memory Device::shared_zeros(std::int64_t bytes) {
  return shared(std::to_string(bytes) + " zeros", [&] {
    constexpr std::int64_t piece = 1 << 20;
    const std::vector<std::byte> zeros(piece);
    Memory memory = allocate(bytes);
    for (std::int64_t done = 0; done < bytes; done += piece)
      copy_from_host(memory.get() + done, zeros.data(), std::min(piece, bytes - done), nullptr);
    return memory;
  });
}

}  // namespace taskrun
