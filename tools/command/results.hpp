// What a run writes or compares of its outputs. All is checked before the run. Only rank 0 writes.
#pragma once

#include <optional>

#include "runtime/files/grib_output.hpp"
#include "runtime/files/output.hpp"
#include "runtime/files/reference.hpp"
#include "runtime/loaded_graph.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {

class Results {
 public:
  // The files join those that are `in_use`.
  Results(const RunOptions& options, const LoadedGraph& loaded, const Problem& problem,
          std::vector<std::string>& in_use);

  // The file that grows while the run goes on, or nothing.
  [[nodiscard]] std::string unfinished() const { return netcdf_ ? netcdf_->temporary() : ""; }

  // Calls `run` once, with the scribe for the output steps, and writes every file.
  void write(const Collector& outputs,
             const std::function<void(const Execution::Scribe&)>& run) const;
  [[nodiscard]] std::vector<Comparison> compare(Execution& execution) const;

 private:
  void add_picture(const std::string& name, const Problem& problem);

  std::optional<Reference> reference_;
  std::optional<OutputFile> netcdf_;
  std::vector<GribOutput> gribs_;
  std::optional<AtomicFile> picture_;
  int drawn_buffer_ = -1;
  std::int64_t drawn_field_;
};

}  // namespace taskrun
