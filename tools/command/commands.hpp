// What the taskrun command can do. Each gives an exit status or throws.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "runtime/job.hpp"

namespace taskrun {

enum ExitStatus { success = 0, failed_while_running = 1, bad_input = 2 };

struct GraphOptions {
  std::string graph;
  std::vector<std::string> inputs;
  JobOptions job;
};

struct RunOptions : GraphOptions {
  std::string output;
  std::string reference;
  std::string report;
};

ExitStatus run_graph(const RunOptions& options);
ExitStatus check_graph_file(const GraphOptions& options);
ExitStatus convert_graph(const std::string& from, const std::string& to);
// Everything that is shipped, or the details of one graph or codelet.
ExitStatus list(const std::string& name);
ExitStatus show_devices(const DeviceChoice& choice);

}  // namespace taskrun
