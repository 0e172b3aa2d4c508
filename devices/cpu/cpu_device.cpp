#include "devices/cpu/cpu_device.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>
#include <sys/mman.h>

#include <cstring>

#include "devices/cpu/cpu_replay.hpp"
#include "devices/cpu/topology.hpp"
#include "graphs/error.hpp"

namespace taskrun {

class CpuDevice::Arena {
 public:
  explicit Arena(const DeviceInfo& info) : arena(info.threads), binder_(arena, info) {}

  tbb::task_arena arena;

 private:
  // oneTBB's workers move between arenas, so each entry binds them again.
  class Binder : public tbb::task_scheduler_observer {
   public:
    Binder(tbb::task_arena& arena, const DeviceInfo& info)
        : task_scheduler_observer(arena), info_(info) {
      observe(true);
    }
    ~Binder() override { observe(false); }

    void on_scheduler_entry(bool is_worker) override {
      if (is_worker) bind_thread(info_, tbb::this_task_arena::current_thread_index());
    }

   private:
    const DeviceInfo& info_;
  };

  Binder binder_;
};

CpuDevice::CpuDevice(DeviceInfo info)
    : Device(std::move(info)), arena_(std::make_unique<Arena>(this->info())) {}

CpuDevice::~CpuDevice() = default;

Memory CpuDevice::allocate(std::int64_t bytes) {
  constexpr size_t huge_page = 2 << 20;
  const size_t mapped = bytes + huge_page;
  void* const mapping =
      mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    throw InputError("the system refuses {} bytes of host memory for this problem", bytes);
  void* start = mapping;
  size_t room = mapped;
  std::align(huge_page, bytes, start, room);
  madvise(start, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(start), [=](std::byte*) { munmap(mapping, mapped); }};
}

void CpuDevice::copy_to_host(void* host, const void* device, size_t bytes, Stream) {
  std::memcpy(host, device, bytes);
}

void CpuDevice::copy_from_host(void* device, const void* host, size_t bytes, Stream) {
  std::memcpy(device, host, bytes);
}

std::unique_ptr<Replay> CpuDevice::record(std::span<const BoundTask> tasks) {
  return std::make_unique<CpuReplay>(*this, tasks);
}

// Outside the arena, a replay runs on one thread.
int CpuDevice::thread() const { return std::max(tbb::this_task_arena::current_thread_index(), 0); }

void CpuDevice::parallel_for(std::int64_t count,
                             const std::function<void(std::int64_t, std::int64_t)>& body) {
  using Range = tbb::blocked_range<std::int64_t>;
  arena_->arena.execute([&] {
    tbb::parallel_for(Range(0, count),
                      [&](const Range& range) { body(range.begin(), range.end()); });
  });
}

}  // namespace taskrun
