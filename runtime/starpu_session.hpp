// Starts and stops StarPU, quietly and with its files in taskrun's cache folder.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace taskrun {

class Ranks;

struct StarpuPolicy {
  std::string name = "eager";     // enough where every task names its worker
  std::optional<double> gamma{};  // of dmda and dmdas

  bool operator==(const StarpuPolicy&) const = default;
};

struct StarpuNeeds {
  int cpu_workers = 0;
  std::vector<int> cuda_ordinals{};
  std::vector<int> spare_ordinals{};  // that a later job of the process may well want
  std::vector<int> cpus{};            // where its threads may run
  StarpuPolicy policy{};
  bool is_hosted = false;
  Ranks* ranks = nullptr;
};

// A share in the process's one StarPU, which runs while there is any. Its workers are paused except
// between `resume` and `pause`, since the last idle one would spin.
class StarpuSession {
 public:
  // Throws InputError if StarPU is running without a GPU or the policy that this share needs.
  explicit StarpuSession(const StarpuNeeds& needs);
  ~StarpuSession();
  StarpuSession(const StarpuSession&) = delete;
  StarpuSession& operator=(const StarpuSession&) = delete;

  static void resume();
  static void pause();
  // StarPU's counters then mix the work of several jobs.
  static bool has_been_shared();
};

}  // namespace taskrun
