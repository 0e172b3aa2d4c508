// The file of --output: a graph's outputs as NetCDF-4, with names, units and dimensions.
#pragma once

#include <string>

#include "runtime/files/atomic_file.hpp"
#include "runtime/files/grib_lineage.hpp"
#include "runtime/ranks/pieces.hpp"

namespace taskrun {

class OutputFile {
 public:
  // Throws InputError if the outputs could not be written there. `inputs` may be null.
  OutputFile(const std::string& name, const Problem& problem, const InputFiles* inputs);

  // Calls `run`, which must run the execution with the scribe that it gets. What that records is
  // written while the run goes on, and the outputs after it.
  void write(const Collector& outputs,
             const std::function<void(const Execution::Scribe&)>& run) const;
  [[nodiscard]] std::string temporary() const { return file_.temporary(); }

 private:
  AtomicFile file_;
  const InputFiles* inputs_;
};

}  // namespace taskrun
