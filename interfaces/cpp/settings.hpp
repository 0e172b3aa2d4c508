// A host's options, read by the command's own parser.
#pragma once

#include "runtime/options.hpp"
#include "taskrun/taskrun.hpp"

namespace taskrun {

struct HostOptions : GraphOptions {
  bool has_precision = false;
  bool uses_standard_case = false;
  bool is_quiet = false;

  // Buffers that the host leaves unbound then get memory of the job's own.
  [[nodiscard]] bool has_source() const { return uses_standard_case || !inputs.empty(); }
};

// In lower case, with dashes inside and none in front.
std::string option_name(std::string name);

// All throw InputError.
HostOptions host_options(const GraphSource& graph, const Settings& options);
GraphOptions simulation_options(const GraphSource& graph, const Settings& parameters,
                                const Settings& options);
SweepOptions sweep_options(const GraphSource& graph, const Settings& parameters,
                           const Settings& options);

}  // namespace taskrun
