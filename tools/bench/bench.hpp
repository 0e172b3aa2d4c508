// taskrun bench: our figure, the peer's from the same run, and the share of the measured roofline.
#pragma once

#include <string>
#include <vector>

#include "devices/detect.hpp"

namespace taskrun {

struct BenchOptions {
  std::vector<std::string> cases;  // none: all that this machine can run
  std::string input;               // for CLOUDSC
  DeviceChoice devices;
};

std::string bench_case_names();

// A missed target is printed, and is no failure.
void run_bench(const BenchOptions& options);

}  // namespace taskrun
