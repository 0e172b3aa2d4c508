// The file of --output: a graph's outputs as NetCDF-4, with names, units and dimensions.
#pragma once

#include <string>

#include "runtime/execution.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/files/grib_file.hpp"

namespace taskrun {

class OutputFile {
 public:
  // Throws InputError if the outputs could not be written there. `messages` are the GRIB input, or
  // null.
  OutputFile(const std::string& name, const Problem& problem, const GribFile* messages);

  // Calls `run`, which must run the execution with the scribe that it gets. What that records is
  // written while the run goes on, and the outputs after it.
  void write(Execution& execution, const std::function<void(const Execution::Scribe&)>& run) const;

 private:
  AtomicFile file_;
  const GribFile* messages_;
};

}  // namespace taskrun
