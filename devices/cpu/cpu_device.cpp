#include "devices/cpu/cpu_device.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "devices/cpu/cpu_replay.hpp"
#include "devices/cpu/stacks.hpp"
#include "devices/cpu/topology.hpp"
#include "graphs/error.hpp"

namespace taskrun {

namespace {

thread_local bool is_tbbs_worker = false;

// oneTBB would count only the CPUs that the first thread may use, which OMP_PROC_BIND makes one.
int allow_threads(int threads) {
  using tbb::global_control;
  static const global_control workers(global_control::max_allowed_parallelism,
                                      sysconf(_SC_NPROCESSORS_CONF));
  static const global_control stacks(global_control::thread_stack_size, large_stack_bytes);
  return threads;
}

}  // namespace

class CpuDevice::Arena {
 public:
  explicit Arena(const DeviceInfo& info)
      : arena(allow_threads(info.threads)), info_(info), binder_(*this) {}

  tbb::task_arena arena;
  std::atomic<int> callers_cpu = -1;

  // The worker of the caller's core takes the first one, which would have been the caller's.
  void place_worker() const {
    if (!is_tbbs_worker) return;
    const int own = tbb::this_task_arena::current_thread_index();
    const bool is_taken = own < std::ssize(info_.cpus) && info_.cpus[own] == callers_cpu;
    bind_thread(info_, is_taken ? 0 : own);
  }

 private:
  // oneTBB's workers move between arenas, so each entry binds them again.
  class Binder : public tbb::task_scheduler_observer {
   public:
    explicit Binder(Arena& owner) : task_scheduler_observer(owner.arena), owner_(owner) {
      observe(true);
    }
    ~Binder() override { observe(false); }

    void on_scheduler_entry(bool is_worker) override {
      is_tbbs_worker = is_worker;
      owner_.place_worker();
    }

   private:
    const Arena& owner_;
  };

  const DeviceInfo& info_;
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
  return record_on_cpu(*this, tasks);
}

int CpuDevice::thread() const { return CpuReplay::current_lane(); }

void CpuDevice::share_out(std::int64_t groups, std::int64_t pieces,
                          const std::function<void(Piece)>& work) {
  const std::int64_t threads = std::min<std::int64_t>(info().threads, groups * pieces);
  if (threads <= 1) return Device::share_out(groups, pieces, work);
  struct alignas(64) Next : std::atomic<std::int64_t> {};
  std::vector<Next> next(groups);
  parallel_for(threads, [&](std::int64_t lane, std::int64_t) {
    const std::int64_t own = tbb::this_task_arena::current_thread_index() * groups / info().threads;
    for (std::int64_t turn = 0; turn < groups; ++turn) {
      const std::int64_t group = (own + turn) % groups;
      for (std::int64_t index = next[group]++; index < pieces; index = next[group]++)
        work({group, index, static_cast<int>(lane)});
    }
  });
}

void CpuDevice::parallel_for(std::int64_t count,
                             const std::function<void(std::int64_t, std::int64_t)>& body) {
  using Range = tbb::blocked_range<std::int64_t>;
  if (serves_a_host_) arena_->callers_cpu = sched_getcpu();
  arena_->arena.execute([&] {
    tbb::parallel_for(Range(0, count), [&](const Range& range) {
      if (serves_a_host_) arena_->place_worker();  // it may have stayed since the last call
      body(range.begin(), range.end());
    });
  });
}

}  // namespace taskrun
