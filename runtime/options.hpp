// The options of a job, by the names that the command and every other interface share.
#pragma once

#include <string>
#include <vector>

#include "runtime/job.hpp"

namespace CLI {
class App;
class Option;
class Validator;
}  // namespace CLI

namespace taskrun {

struct GraphOptions {
  std::string graph;  // a shipped graph's name or a path; with `graph_text`, what errors call it
  std::string graph_text;  // Protobuf text
  std::vector<std::string> inputs;
  JobOptions job;
};

struct SweepOptions : GraphOptions {
  std::vector<const Policy*> policies;
  std::vector<Objective> objectives;
  std::vector<double> deadlines, power_caps, gammas;
  std::vector<std::string> sweeps;  // "name=a,b,c"
  bool measures = false;
};

// Finite, and above 0 or from 0 up.
const CLI::Validator& finite_from_zero(bool may_be_zero);

void add_plugin_option(CLI::App& app);
void add_device_options(CLI::App& app, DeviceChoice& choice);
void add_platform_option(CLI::App& app, std::string& platform, const std::string& otherwise);
// What makes a problem. The last two include these.
void add_graph_options(CLI::App& app, GraphOptions& options);
void add_planning_options(CLI::App& app, GraphOptions& options);
void add_sweep_options(CLI::App& app, SweepOptions& options);

// Throws InputError, or CLI::Success for --help and --version. `words` lack the program's name.
void parse_options(CLI::App& app, std::vector<std::string> words);
// After that: unknown options, empty values, and what a saved plan would ignore.
void refuse_idle_options(const CLI::App& app);

}  // namespace taskrun
