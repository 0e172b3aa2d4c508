// Runs a shipped graph as a model would: again and again, from and to host memory.
#pragma once

#include "runtime/files/inputs.hpp"
#include "tools/bench/cases.hpp"

namespace taskrun {

class Runner {
 public:
  struct Trial {
    Report predicted;
    Report measured;  // the median
  };

  // With the cost cache. An empty `input` means the standard case.
  Runner(const Bench& bench, const std::string& graph, const std::string& input);

  // On one device, or else on the CPUs and the bench's device.
  [[nodiscard]] JobOptions options(int columns, int steps, const std::string& device = "") const;

  // With `least_seconds`, the runs follow each other for so long, and a GPU's energy is measured
  // over all of them and the gaps between.
  [[nodiscard]] Trial run(const JobOptions& options, double least_seconds = 0) const;

 private:
  Graph graph_;
  DeviceInfo device_;
  std::optional<InputFiles> files_;
  JobOptions options_;
};

}  // namespace taskrun
