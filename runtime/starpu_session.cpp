#include "runtime/starpu_session.hpp"

#include <starpu.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "graphs/error.hpp"
#include "runtime/cache_folder.hpp"

#ifdef __SANITIZE_ADDRESS__
// StarPU never frees the 48 bytes that head each worker's queue. LeakSanitizer looks for these.
extern "C" const char* __lsan_default_suppressions() { return "leak:_starpu_push_local_task"; }
extern "C" const char* __lsan_default_options() { return "print_suppressions=0"; }
#endif

namespace taskrun {
namespace {

namespace fs = std::filesystem;

// StarPU measures the links again whenever the machine looks different, so each look has a folder.
std::string machine_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  int gpus = 0;
#ifdef STARPU_USE_CUDA
  if (cudaGetDeviceCount(&gpus) != cudaSuccess) cudaGetLastError();
#endif
  return fmt::format("{}-{}gpu", host.data(), gpus);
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
    if (!fs::remove(folder_ / "complete", ignored)) fs::remove_all(folder_ / "bus", ignored);
    setenv("STARPU_PERF_MODEL_DIR", folder_.c_str(), 1);
  }

  ~BusCache() {
    std::error_code ignored;
    if (is_scratch_) fs::remove_all(folder_, ignored);
  }

  BusCache(const BusCache&) = delete;
  BusCache& operator=(const BusCache&) = delete;

  void mark_complete() const { std::ofstream(folder_ / "complete").flush(); }

 private:
  fs::path folder_;
  bool is_scratch_ = false;
  std::optional<FolderLock> lock_;
};

}  // namespace

StarpuSession::StarpuSession(int cpu_workers, const std::vector<int>& cuda_ordinals,
                             const StarpuPolicy& policy) {
  if (starpu_is_initialized() != 0) throw RunError("StarPU is already running in this process");
  // These have no field in starpu_conf. Unbound workers keep the mask of the thread that starts
  // them.
  setenv("STARPU_SILENT", "1", 0);
  setenv("STARPU_WORKERS_NOBIND", "1", 1);
  setenv("HWLOC_COMPONENTS", "-x86", 0);  // that probe visits every CPU, also outside the mask
  if (policy.gamma) setenv("STARPU_SCHED_GAMMA", fmt::format("{}", *policy.gamma).c_str(), 1);
  const BusCache cache;

  starpu_conf conf{};
  starpu_conf_init(&conf);
  starpu_conf_noworker(&conf);
  conf.precedence_over_environment_variables = 1;
  conf.catch_signals = 0;
  conf.sched_policy_name = policy.name.c_str();
  conf.ncpus = cpu_workers;
  conf.ncuda = static_cast<int>(cuda_ordinals.size());
  conf.use_explicit_workers_cuda_gpuid = 1;
  std::copy(cuda_ordinals.begin(), cuda_ordinals.end(), conf.workers_cuda_gpuid);
  if (const int status = starpu_init(&conf); status != 0)
    throw RunError("StarPU cannot start: {}", std::generic_category().message(-status));
  cache.mark_complete();

  if (static_cast<int>(starpu_cpu_worker_get_count()) != cpu_workers ||
      starpu_cuda_worker_get_count() != cuda_ordinals.size()) {
    starpu_shutdown();
    throw InputError(
        "this StarPU cannot drive {} CPU and {} CUDA workers; docs/install.md says "
        "how to build one that can",
        cpu_workers, cuda_ordinals.size());
  }
}

StarpuSession::~StarpuSession() { starpu_shutdown(); }

}  // namespace taskrun
