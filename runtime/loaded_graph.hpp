// The graph and the input files that options name.
#pragma once

#include "runtime/files/inputs.hpp"
#include "runtime/options.hpp"

namespace taskrun {

class LoadedGraph {
 public:
  explicit LoadedGraph(const GraphOptions& options);
  // For a graph that has been checked against this catalog.
  LoadedGraph(std::shared_ptr<const Catalog> catalog, Graph graph, const GraphOptions& options);

  // Also checks the input files' shapes. `options` derive from `job`.
  [[nodiscard]] PlannedJob plan(const JobOptions& options) const;
  void fill(Execution& execution) const;
  // Of every file that a job reads.
  [[nodiscard]] std::vector<std::string> paths() const;

  const std::shared_ptr<const Catalog> catalog;
  const Graph graph;
  const std::unique_ptr<const InputFiles> inputs;  // null without any
  JobOptions job;

 private:
  LoadedGraph(const std::shared_ptr<const Catalog>& catalog, const GraphOptions& options);
};

// To stderr.
void print_notices(const std::vector<std::string>& notices);

// Throws InputError for a policy that decides only while it runs.
void require_static_policy(const Policy& policy);

}  // namespace taskrun
