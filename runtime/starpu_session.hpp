// Starts and stops StarPU, quietly and with its files in taskrun's cache folder.
#pragma once

#include <vector>

namespace taskrun {

// A process has one at a time.
class StarpuSession {
 public:
  StarpuSession(int cpu_workers, const std::vector<int>& cuda_ordinals);
  ~StarpuSession();
  StarpuSession(const StarpuSession&) = delete;
  StarpuSession& operator=(const StarpuSession&) = delete;
};

}  // namespace taskrun
