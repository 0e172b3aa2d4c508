#include "runtime/starpu_session.hpp"

#include <starpu.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <mutex>

#include "devices/cpu/stacks.hpp"
#include "devices/cpu/topology.hpp"
#include "graphs/error.hpp"
#include "runtime/cache_folder.hpp"
#include "runtime/ranks/ranks.hpp"

namespace taskrun {
namespace {

namespace fs = std::filesystem;

int count_gpus() {
  int gpus = 0;
#ifdef STARPU_USE_CUDA
  if (cudaGetDeviceCount(&gpus) != cudaSuccess) cudaGetLastError();
#endif
  return gpus;
}

// StarPU measures the links again whenever the machine looks different, so each look has a folder.
std::string machine_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}-{}gpu", host.data(), count_gpus());
}

// StarPU aborts on a folder that it cannot write and on files that are half written. So it gets
// the folder to itself while it starts, empty unless an earlier start was completed.
class BusCache {
 public:
  BusCache() : folder_(cache_folder() / "starpu-bus" / machine_name()) {
    std::error_code ignored;
    fs::create_directories(folder_, ignored);
    if (access(folder_.c_str(), W_OK) != 0) {  // as on a compute node with a read-only home
      std::string scratch = fs::temp_directory_path() / "taskrun-XXXXXX";
      if (mkdtemp(scratch.data()) == nullptr)
        throw InputError("{}: cannot be written; set TASKRUN_CACHE", folder_.string());
      folder_ = scratch;
      is_scratch_ = true;
    }
    lock_.emplace(folder_);
    was_complete_ = fs::remove(folder_ / "complete", ignored);
    if (!was_complete_) fs::remove_all(folder_ / "bus", ignored);
  }

  ~BusCache() {
    std::error_code ignored;
    if (is_scratch_) fs::remove_all(folder_, ignored);
  }

  BusCache(const BusCache&) = delete;
  BusCache& operator=(const BusCache&) = delete;

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  [[nodiscard]] bool was_complete() const { return was_complete_; }
  void mark_complete() const { std::ofstream(folder_ / "complete").flush(); }

 private:
  fs::path folder_;
  bool is_scratch_ = false;
  bool was_complete_ = false;
  std::optional<FolderLock> lock_;
};

// Some of StarPU's settings have no field in starpu_conf. They last only while it starts, since a
// host's MPI and its children read the environment too.
class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  ~Environment() {
    for (const auto& [name, value] : before_)
      value ? setenv(name, value->c_str(), 1) : unsetenv(name);
  }

  void set(const char* name, const std::string& value, bool overrides = true) {
    const char* const old = std::getenv(name);
    before_.emplace_back(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    setenv(name, value.c_str(), overrides ? 1 : 0);
  }

 private:
  std::vector<std::pair<const char*, std::optional<std::string>>> before_;
};

void start(const StarpuNeeds& needs) {
  if (starpu_is_initialized() != 0)
    throw RunError("another part of this process is running StarPU");
  const BusCache cache;
  if (!TASKRUN_OWN_STARPU && needs.is_hosted && !cache.was_complete() && count_gpus() > 0)
    throw InputError(
        "this StarPU would reset every GPU at its first start, and free the host's arrays; run "
        "'taskrun calibrate' once on this machine");
  const LargeStacks stacks;
  Environment environment;
  environment.set("STARPU_PERF_MODEL_DIR", cache.folder());
  environment.set("STARPU_SILENT", "1", false);
  environment.set("STARPU_WORKERS_NOBIND", "1");       // they keep the mask of this thread
  environment.set("HWLOC_COMPONENTS", "-x86", false);  // that probe visits CPUs outside the mask
  if (needs.policy.gamma)
    environment.set("STARPU_SCHED_GAMMA", fmt::format("{}", *needs.policy.gamma));

  const std::vector<int>& ordinals = needs.cuda_ordinals;
  starpu_conf conf{};
  starpu_conf_init(&conf);
  starpu_conf_noworker(&conf);
  conf.precedence_over_environment_variables = 1;
  conf.catch_signals = 0;
  conf.sched_policy_name = needs.policy.name.c_str();
  conf.ncpus = needs.cpu_workers;
  conf.ncuda = static_cast<int>(ordinals.size());
  conf.use_explicit_workers_cuda_gpuid = 1;
  std::copy(ordinals.begin(), ordinals.end(), conf.workers_cuda_gpuid);
  if (const int status = starpu_init(&conf); status != 0)
    throw RunError("StarPU cannot start: {}", std::generic_category().message(-status));
  cache.mark_complete();

  if (static_cast<int>(starpu_cpu_worker_get_count()) != needs.cpu_workers ||
      starpu_cuda_worker_get_count() != ordinals.size()) {
    starpu_shutdown();
    throw InputError(
        "this StarPU cannot drive {} CPU and {} CUDA workers; docs/install.md says "
        "how to build one that can",
        needs.cpu_workers, ordinals.size());
  }
  starpu_pause();
}

std::shared_ptr<void> join(Ranks& ranks) {
  Environment environment;
  environment.set("STARPU_SILENT", "1", false);
  environment.set("STARPU_MPI_NOBIND", "1");
  environment.set("STARPU_MPI_CACHE", "0");           // no task is left to its placement
  environment.set("STARPU_MPI_GPUDIRECT", "0");       // messages lie in host memory
  environment.set("STARPU_MPI_COOP_SENDS", "0");      // no two have the same data
  environment.set("STARPU_MPI_NDETACHED_SEND", "0");  // any number may be under way
  return ranks.join_starpu();
}

void refuse_unmet(const StarpuNeeds& needs, const StarpuNeeds& running) {
  const std::vector<int>& driven = running.cuda_ordinals;
  for (const int ordinal : needs.cuda_ordinals)
    if (std::find(driven.begin(), driven.end(), ordinal) == driven.end())
      throw InputError(
          "cuda{}: another job has started StarPU without this GPU; allow it among that job's "
          "devices, or end that job first",
          ordinal);
  if (needs.policy != StarpuPolicy() && needs.policy != running.policy)
    throw InputError("--policy {}: another job has started StarPU with another policy or gamma",
                     needs.policy.name);
}

struct Process {
  std::mutex mutex;
  StarpuNeeds running;
  std::shared_ptr<void> mpi;
  int shares = 0;
  int awake = 0;
  bool has_been_shared = false;
};

Process& process() {
  static auto* const one = new Process;  // a host's static job may outlive any static of ours
  return *one;
}

}  // namespace

StarpuSession::StarpuSession(const StarpuNeeds& needs) {
  Process& all = process();
  const std::scoped_lock lock(all.mutex);
  if (all.shares > 0) {
    refuse_unmet(needs, all.running);
  } else {
    all.running = needs;
    all.running.cuda_ordinals.insert(all.running.cuda_ordinals.end(), needs.spare_ordinals.begin(),
                                     needs.spare_ordinals.end());
  }
  // StarPU moves the thread that starts it, and hands its mask on.
  if (all.shares == 0 || needs.ranks != nullptr)
    std::async(std::launch::async, [&] {
      bind_thread(all.running.cpus);
      if (all.shares == 0) start(all.running);
      if (needs.ranks != nullptr) all.mpi = join(*needs.ranks);
    }).get();
  all.has_been_shared = ++all.shares > 1;
}

StarpuSession::~StarpuSession() {
  const std::scoped_lock lock(process().mutex);
  if (--process().shares > 0) return;
  starpu_resume();
  starpu_task_wait_for_all();  // a task ends a little after its callback
  process().mpi.reset();
  starpu_shutdown();
}

void StarpuSession::resume() {
  const std::scoped_lock lock(process().mutex);
  if (process().awake++ == 0) starpu_resume();
}

void StarpuSession::pause() {
  const std::scoped_lock lock(process().mutex);
  if (--process().awake == 0) starpu_pause();
}

bool StarpuSession::has_been_shared() {
  const std::scoped_lock lock(process().mutex);
  return process().has_been_shared;
}

}  // namespace taskrun
