#include "runtime/engine.hpp"

#include <starpu.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <map>

#include "devices/cpu/topology.hpp"
#include "graphs/error.hpp"
#include "runtime/foreign_memory.hpp"

namespace taskrun {

struct Engine::Worker {
  int id = -1;
  int node = STARPU_MAIN_RAM;
};

struct Engine::Job {
  enum class Kind { on_device, anywhere, in_memory };

  Engine* engine;
  Kind kind;
  int device;  // or memory; for `anywhere`, known once it runs
  Work work{};
  Notice ready{};
  Notice done{};
  std::vector<Offer> offers{};

  static void announce(void* argument) {
    const Job& job = *static_cast<Job*>(argument);
    job.ready(job.device);
  }

  static void run(void** /*buffers*/, void* argument) {
    Job& job = *static_cast<Job*>(argument);
    if (job.kind == Kind::anywhere) job.device = job.engine->device_of(starpu_worker_get_id());
    if (job.engine->has_failed()) return;
    try {
      job.work(job.device, job.prepare_thread());
    } catch (...) {
      job.engine->fail(std::current_exception());
    }
  }

  static void finish(void* argument) {
    std::unique_ptr<Job> job(static_cast<Job*>(argument));
    Engine& engine = *job->engine;
    const std::scoped_lock lock(engine.mutex_);
    if (job->done) job->done(job->device);
    job.reset();
    if (--engine.pending_ <= engine.wake_at_) engine.finished_.notify_all();
  }

  // Null if the worker cannot run the task.
  static const Offer* offer_of(starpu_task* task, unsigned worker) {
    const Job& job = *static_cast<Job*>(task->cl_arg);
    const int device = job.engine->device_of(static_cast<int>(worker));
    const auto found =
        std::find_if(job.offers.begin(), job.offers.end(),
                     [device](const Offer& offer) { return offer.device == device; });
    return found == job.offers.end() ? nullptr : &*found;
  }

  [[nodiscard]] Stream prepare_thread() const {
    const DeviceInfo& info = engine->device(device).info();
#ifdef STARPU_USE_CUDA
    if (info.kind == DeviceKind::cuda) {
      // It polls, so it keeps off the cores of the CPU's threads if those leave it one.
      const DeviceInfo& cpu = engine->device(0).info();
      if (cpu.spare_cores > 0) bind_thread(cpu, cpu.threads + info.ordinal % cpu.spare_cores);
      return starpu_cuda_get_local_stream();
    }
#endif
    bind_thread(info, 0);
    // This worker may just have started a copy that the others, asleep, have not heard of.
    if (info.own_memory && engine->has_workers()) starpu_wake_all_blocked_workers();
    return nullptr;
  }
};

// StarPU's descriptions of each kind of job. It must outlive StarPU, which points into it.
class Engine::Codelets {
 public:
  Codelets() {
    time_.type = energy_.type = STARPU_PER_WORKER;
    time_.worker_cost_function = [](starpu_task* task, unsigned worker, unsigned) {
      const Offer* const offer = Job::offer_of(task, worker);
      return offer == nullptr ? NAN : offer->seconds * 1e6;
    };
    energy_.worker_cost_function = [](starpu_task* task, unsigned worker, unsigned) {
      const Offer* const offer = Job::offer_of(task, worker);
      return offer == nullptr ? NAN : offer->joules;
    };
  }

  // The engines of a process share it, since a task ends a little after its engine hears of that.
  static std::shared_ptr<Codelets> shared() {
    static std::mutex mutex;
    static std::weak_ptr<Codelets> living;
    const std::scoped_lock lock(mutex);
    std::shared_ptr<Codelets> codelets = living.lock();
    if (!codelets) living = codelets = std::make_shared<Codelets>();
    return codelets;
  }

  // A codelet lists a node for each handle, and running tasks point into it, so a larger one is
  // added beside the old when a task needs it.
  starpu_codelet* fitting(Job::Kind kind, int node, size_t handles) {
    const std::scoped_lock lock(mutex_);
    std::list<Description>& known = descriptions_[{kind, node}];
    if (!known.empty() && known.back().nodes.size() >= handles) return &known.back().codelet;
    Description& made = known.emplace_back();
    made.nodes.assign(2 * handles, node);
    std::fill_n(made.nodes.begin(), Claims().tokens.size(), STARPU_MAIN_RAM);  // no data to move
    starpu_codelet& codelet = made.codelet;
    starpu_codelet_init(&codelet);
    codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    if (kind == Job::Kind::in_memory) {
      codelet.where = STARPU_NOWHERE;
    } else {
      codelet.cpu_funcs[0] = codelet.cuda_funcs[0] = Job::run;
      codelet.cuda_flags[0] = STARPU_CUDA_ASYNC;
    }
    if (kind == Job::Kind::anywhere) {
      codelet.model = &time_;
      codelet.energy_model = &energy_;
      codelet.can_execute = [](unsigned worker, starpu_task* task, unsigned) {
        return static_cast<int>(Job::offer_of(task, worker) != nullptr);
      };
    } else {
      codelet.specific_nodes = 1;
      codelet.dyn_nodes = made.nodes.data();
    }
    return &codelet;
  }

 private:
  struct Description {
    starpu_codelet codelet;
    std::vector<int> nodes;
  };

  std::mutex mutex_;
  std::map<std::pair<Job::Kind, int>, std::list<Description>> descriptions_;
  starpu_perfmodel time_{};
  starpu_perfmodel energy_{};
};

namespace {

StarpuNeeds with_workers(StarpuNeeds needs, const std::vector<std::unique_ptr<Device>>& devices) {
  for (const auto& device : devices) {
    if (device == nullptr) continue;
    const DeviceInfo& info = device->info();
    needs.cpus.insert(needs.cpus.end(), info.cpus.begin(), info.cpus.end());
    if (info.kind == DeviceKind::cuda)
      needs.cuda_ordinals.push_back(info.ordinal);
    else
      ++needs.cpu_workers;
  }
  return needs;
}

starpu_data_access_mode mode_of(Access access) {
  return access == Access::read ? STARPU_R : access == Access::write ? STARPU_W : STARPU_RW;
}

}  // namespace

Engine::Awake::Awake(Engine& engine) : engine_(engine) {
  if (engine_.has_workers()) StarpuSession::resume();
}

Engine::Awake::~Awake() {
  if (engine_.has_workers()) StarpuSession::pause();
}

Engine::Engine(std::vector<std::unique_ptr<Device>> devices, std::optional<StarpuNeeds> needs)
    : devices_(std::move(devices)), workers_(devices_.size()) {
  if (!needs) return;
  ranks_ = needs->ranks;
  codelets_ = Codelets::shared();
  session_.emplace(with_workers(std::move(*needs), devices_));
  const Awake awake(*this);
  unsigned cpu_workers = 0;
  for (size_t index = 0; index < devices_.size(); ++index) {
    if (devices_[index] == nullptr) continue;
    const DeviceInfo& info = devices_[index]->info();
    Worker& worker = workers_[index];
    if (info.kind == DeviceKind::cuda) {
      worker.id = starpu_worker_get_by_devid(STARPU_CUDA_WORKER, info.ordinal);
      worker.node = static_cast<int>(starpu_worker_get_memory_node(worker.id));
    } else {
      // If another job has started fewer, devices share them.
      worker.id = starpu_worker_get_by_type(
          STARPU_CPU_WORKER, static_cast<int>(cpu_workers++ % starpu_cpu_worker_get_count()));
      if (!info.own_memory) continue;
      foreign_memories_.push_back(
          std::make_unique<ForeignMemory>(*devices_[index], std::bind_front(&Engine::fail, this)));
      worker.node = foreign_memories_.back()->node();
    }
  }
  std::generate(no_tokens_.begin(), no_tokens_.end(), make_token);
  // A first task puts each worker on its core, which a run would otherwise wait for.
  for (int index = 0; index < std::ssize(devices_); ++index)
    if (devices_[index] != nullptr) submit(index, {}, [](int, Stream) {});
  wait_for_all();
}

Engine::~Engine() {
  if (!has_workers()) return;
  const Awake awake(*this);
  std::for_each(no_tokens_.begin(), no_tokens_.end(), release);
}

Engine::Handle Engine::make_handle(int home, std::span<std::byte* const> addresses,
                                   std::int64_t bytes) {
  const auto address = [&](size_t memory) {
    return reinterpret_cast<uintptr_t>(addresses[memory]);
  };
  Handle handle = nullptr;
  starpu_vector_data_register(&handle, workers_[home].node, address(home), 1, bytes);
  for (int memory = 0; memory < std::ssize(addresses); ++memory)
    if (memory != home && addresses[memory] != nullptr)
      starpu_vector_ptr_register(handle, workers_[memory].node, address(memory), address(memory),
                                 0);
  return handle;
}

Engine::Handle Engine::make_host_handle(std::byte* start, std::int64_t bytes, std::int64_t rows,
                                        std::int64_t pitch) {
  Handle handle = nullptr;
  const auto address = reinterpret_cast<uintptr_t>(start);
  if (pitch == bytes && rows * bytes <= std::numeric_limits<int>::max())
    starpu_vector_data_register(&handle, STARPU_MAIN_RAM, address, rows * bytes, 1);
  else
    starpu_matrix_data_register(&handle, STARPU_MAIN_RAM, address, pitch, bytes, rows, 1);
  return handle;
}

Engine::Handle Engine::make_token() {
  Handle handle = nullptr;
  starpu_void_data_register(&handle);
  return handle;
}

void Engine::release(Handle handle) { starpu_data_unregister_no_coherency(handle); }

int Engine::device_of(int worker) const {
  const auto found = std::find_if(workers_.begin(), workers_.end(),
                                  [worker](const Worker& known) { return known.id == worker; });
  return static_cast<int>(found - workers_.begin());
}

void Engine::submit(int device, const Claims& claims, Work work, Notice done) {
  submit(std::make_unique<Job>(
             Job{this, Job::Kind::on_device, device, std::move(work), {}, std::move(done)}),
         claims);
}

void Engine::submit_anywhere(std::vector<Offer> offers, int priority, const Claims& claims,
                             Work work, Notice done) {
  submit(
      std::make_unique<Job>(Job{
          this, Job::Kind::anywhere, 0, std::move(work), {}, std::move(done), std::move(offers)}),
      claims, priority);
}

void Engine::submit_to_memory(int memory, const Claims& claims, Notice ready, Notice done) {
  submit(std::make_unique<Job>(
             Job{this, Job::Kind::in_memory, memory, {}, std::move(ready), std::move(done)}),
         claims);
}

void Engine::submit(std::unique_ptr<Job> job, const Claims& claims, int priority) {
  const Worker& worker = workers_[job->device];
  const size_t tokens = job->kind == Job::Kind::anywhere ? 0 : claims.tokens.size();
  const size_t handles = tokens + claims.data.size();
  starpu_task* const task = starpu_task_create();
  task->cl = codelets_->fitting(job->kind, worker.node, handles + claims.tokens.size());
  task->nbuffers = static_cast<int>(handles);
  task->dyn_handles =
      static_cast<Handle*>(std::malloc(handles * sizeof(void*)));  // StarPU frees these
  task->dyn_modes =
      static_cast<starpu_data_access_mode*>(std::malloc(handles * sizeof(starpu_data_access_mode)));
  for (size_t i = 0; i < tokens; ++i) {
    task->dyn_handles[i] = claims.tokens[i] != nullptr ? claims.tokens[i] : no_tokens_[i];
    task->dyn_modes[i] = claims.tokens[i] != nullptr ? STARPU_RW : STARPU_R;
  }
  for (size_t i = tokens; i < handles; ++i) {
    task->dyn_handles[i] = claims.data[i - tokens].handle;
    task->dyn_modes[i] = mode_of(claims.data[i - tokens].access);
  }
  task->priority = priority;
  if (job->kind == Job::Kind::on_device) {
    task->execute_on_a_specific_worker = 1;
    task->workerid = worker.id;
  }
  if (job->ready) task->prologue_callback_func = Job::announce;
  task->callback_func = Job::finish;
  task->cl_arg = task->prologue_callback_arg = task->callback_arg = job.release();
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
  for (const auto& device : devices_)
    if (device != nullptr) device->is_abandoned = true;
}

std::exception_ptr Engine::failure() {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

void Engine::rethrow_failure() {
  const std::scoped_lock lock(mutex_);
  if (!failure_) return;
  for (const auto& device : devices_)
    if (device != nullptr) device->is_abandoned = false;
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

std::optional<std::vector<Transfer>> Engine::take_transfers() {
  if (!has_workers() || StarpuSession::has_been_shared()) return std::nullopt;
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
