#include "runtime/engine.hpp"

#include <starpu.h>

#include <algorithm>
#include <list>

#include "devices/cpu/topology.hpp"
#include "graphs/error.hpp"

namespace taskrun {

struct Engine::Worker {
  int id = -1;
  int node = STARPU_MAIN_RAM;

  // A codelet lists a node for each handle, and running tasks point into it, so a larger one is
  // added beside the old when a task needs it.
  struct Description {
    starpu_codelet codelet;
    std::vector<int> nodes;
  };
  std::list<Description> descriptions;
};

struct Engine::Job {
  Engine* engine;
  const DeviceInfo* device;
  std::function<void(Stream)> work;
  std::function<void()> done;

  static void run(void** /*buffers*/, void* argument) {
    const Job& job = *static_cast<Job*>(argument);
    if (job.engine->has_failed()) return;
    try {
      job.work(prepare_thread(*job.device));
    } catch (...) {
      job.engine->fail(std::current_exception());
    }
  }

  static void finish(void* argument) {
    std::unique_ptr<Job> job(static_cast<Job*>(argument));
    Engine& engine = *job->engine;
    const std::scoped_lock lock(engine.mutex_);
    if (job->done) job->done();
    job.reset();
    if (--engine.pending_ <= engine.wake_at_) engine.finished_.notify_all();
  }

  static Stream prepare_thread(const DeviceInfo& device) {
#ifdef STARPU_USE_CUDA
    if (device.kind == DeviceKind::cuda) return starpu_cuda_get_local_stream();
#endif
    thread_local bool is_bound = false;
    if (!std::exchange(is_bound, true) && !device.cpus.empty()) keep_thread_on_node(device);
    return nullptr;
  }
};

namespace {

StarpuSession start_for(const std::vector<std::unique_ptr<Device>>& devices) {
  int cpu_workers = 0;
  std::vector<int> cuda_ordinals;
  for (const auto& device : devices) {
    if (device == nullptr) continue;
    if (device->info().kind == DeviceKind::cuda)
      cuda_ordinals.push_back(device->info().ordinal);
    else
      ++cpu_workers;
  }
  return {cpu_workers, cuda_ordinals};
}

// Memory that StarPU has no driver for becomes a "disk" whose objects are device addresses.
int register_foreign_memory(Device& device) {
  static starpu_disk_ops operations = [] {
    starpu_disk_ops ops{};
    ops.plug = [](void* owner, starpu_ssize_t) { return owner; };
    ops.unplug = [](void*) {};
    ops.bandwidth = [](unsigned, void*) { return 1; };
    ops.read = [](void* owner, void* address, void* to, off_t offset, size_t bytes) {
      static_cast<Device*>(owner)->copy_to_host(to, static_cast<char*>(address) + offset, bytes,
                                                nullptr);
      return 0;
    };
    ops.write = [](void* owner, void* address, const void* from, off_t offset, size_t bytes) {
      static_cast<Device*>(owner)->copy_from_host(static_cast<char*>(address) + offset, from, bytes,
                                                  nullptr);
      return 0;
    };
    return ops;
  }();
  return starpu_disk_register(&operations, &device, -1);
}

starpu_data_access_mode mode_of(Access access) {
  return access == Access::read ? STARPU_R : access == Access::write ? STARPU_W : STARPU_RW;
}

}  // namespace

Engine::Awake::Awake(Engine& engine) : engine_(engine) {
  if (engine_.awake_++ == 0) starpu_resume();
}

Engine::Awake::~Awake() {
  if (--engine_.awake_ == 0) starpu_pause();
}

Engine::Engine(std::vector<std::unique_ptr<Device>> devices)
    : devices_(std::move(devices)), workers_(devices_.size() + 1), session_(start_for(devices_)) {
  int cpu_workers = 0;
  for (size_t index = 0; index < devices_.size(); ++index) {
    if (devices_[index] == nullptr) continue;
    const DeviceInfo& info = devices_[index]->info();
    Worker& worker = workers_[index];
    if (info.kind == DeviceKind::cuda) {
      worker.id = starpu_worker_get_by_devid(STARPU_CUDA_WORKER, info.ordinal);
      worker.node = static_cast<int>(starpu_worker_get_memory_node(worker.id));
    } else {
      worker.id = starpu_worker_get_by_type(STARPU_CPU_WORKER, cpu_workers++);
      if (info.own_memory) worker.node = register_foreign_memory(*devices_[index]);
    }
  }
  no_token_ = make_token();
  starpu_pause();
}

Engine::~Engine() {
  starpu_resume();
  starpu_task_wait_for_all();  // a task ends a little after its callback
  release(no_token_);
}

Engine::Handle Engine::make_handle(int home, std::span<std::byte* const> addresses,
                                   std::int64_t blocks, std::int64_t block_bytes) {
  const auto address = [&](size_t memory) {
    return reinterpret_cast<uintptr_t>(addresses[memory]);
  };
  Handle handle = nullptr;
  starpu_vector_data_register(&handle, workers_[home].node, address(home),
                              static_cast<std::uint32_t>(blocks), block_bytes);
  for (int memory = 0; memory < std::ssize(addresses); ++memory)
    if (memory != home && addresses[memory] != nullptr)
      starpu_vector_ptr_register(handle, workers_[memory].node, address(memory), address(memory),
                                 0);
  return handle;
}

Engine::Handle Engine::make_token() {
  Handle handle = nullptr;
  starpu_void_data_register(&handle);
  return handle;
}

void Engine::release(Handle handle) { starpu_data_unregister_no_coherency(handle); }

void Engine::submit(int device, const Claims& claims, std::function<void(Stream)> work,
                    std::function<void()> done) {
  submit(workers_[device], claims,
         std::make_unique<Job>(
             Job{this, &devices_[device]->info(), std::move(work), std::move(done)}));
}

void Engine::submit_to_host(const Claims& claims) {
  submit(workers_.back(), claims, std::make_unique<Job>(Job{this, nullptr, {}, {}}));
}

void Engine::submit(Worker& worker, const Claims& claims, std::unique_ptr<Job> job) {
  const size_t handles = 1 + claims.data.size();
  if (worker.descriptions.empty() || worker.descriptions.back().nodes.size() < handles) {
    Worker::Description& made = worker.descriptions.emplace_back();
    made.nodes.assign(2 * handles, worker.node);
    made.nodes[0] = STARPU_MAIN_RAM;  // the token has no data to move
    starpu_codelet_init(&made.codelet);
    made.codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    made.codelet.specific_nodes = 1;
    made.codelet.dyn_nodes = made.nodes.data();
    if (job->device == nullptr) {
      made.codelet.where = STARPU_NOWHERE;
    } else if (job->device->kind == DeviceKind::cuda) {
      made.codelet.cuda_funcs[0] = Job::run;
      made.codelet.cuda_flags[0] = STARPU_CUDA_ASYNC;
    } else {
      made.codelet.cpu_funcs[0] = Job::run;
    }
  }

  starpu_task* const task = starpu_task_create();
  task->cl = &worker.descriptions.back().codelet;
  task->nbuffers = static_cast<int>(handles);
  task->dyn_handles =
      static_cast<Handle*>(std::malloc(handles * sizeof(void*)));  // StarPU frees these
  task->dyn_modes =
      static_cast<starpu_data_access_mode*>(std::malloc(handles * sizeof(starpu_data_access_mode)));
  task->dyn_handles[0] = claims.token != nullptr ? claims.token : no_token_;
  task->dyn_modes[0] = claims.token != nullptr ? STARPU_RW : STARPU_R;
  for (size_t i = 1; i < handles; ++i) {
    task->dyn_handles[i] = claims.data[i - 1].handle;
    task->dyn_modes[i] = mode_of(claims.data[i - 1].access);
  }
  if (worker.id >= 0) {
    task->execute_on_a_specific_worker = 1;
    task->workerid = worker.id;
  }
  task->callback_func = Job::finish;
  task->cl_arg = task->callback_arg = job.release();
  {
    const std::scoped_lock lock(mutex_);
    ++pending_;
  }
  if (starpu_task_submit(task) != 0) {
    Job::finish(task->callback_arg);
    throw RunError("StarPU refused a task");
  }
}

bool Engine::wait_until_pending(size_t at_most, std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  wake_at_ = at_most;
  return finished_.wait_until(lock, deadline, [&] { return pending_ <= at_most; });
}

void Engine::wait_for_all() {
  std::unique_lock lock(mutex_);
  wake_at_ = 0;
  finished_.wait(lock, [this] { return pending_ == 0; });
}

void Engine::fail(const std::exception_ptr& failure) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = failure;
}

bool Engine::has_failed() {
  const std::scoped_lock lock(mutex_);
  return failure_ != nullptr;
}

void Engine::rethrow_failure() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

std::vector<Transfer> Engine::take_transfers() {
  const auto name_of_node = [this](int node) -> std::string {
    for (size_t index = 0; index < devices_.size(); ++index)
      if (node != STARPU_MAIN_RAM && workers_[index].node == node)
        return devices_[index]->info().name;
    return "host";
  };
  std::vector<Transfer> transfers;
  for (int bus = 0; bus < starpu_bus_get_count(); ++bus) {
    starpu_profiling_bus_info counted{};
    starpu_bus_get_profiling_info(bus, &counted);  // this also resets the counts
    if (counted.transfer_count > 0)
      transfers.push_back({name_of_node(starpu_bus_get_src(bus)),
                           name_of_node(starpu_bus_get_dst(bus)), counted.transferred_bytes,
                           counted.transfer_count});
  }
  return transfers;
}

}  // namespace taskrun
