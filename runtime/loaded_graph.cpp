#include "runtime/loaded_graph.hpp"

#include "runtime/registry.hpp"

namespace taskrun {
namespace {

std::shared_ptr<const GraphFile> file_of(const GraphOptions& options) {
  if (options.graph_text.empty()) return GraphFile::open(options.graph);
  return std::make_shared<GraphFile>(options.graph, options.graph_text, FileFormat::text);
}

}  // namespace

LoadedGraph::LoadedGraph(const GraphOptions& options) : LoadedGraph(current_codelets(), options) {}

LoadedGraph::LoadedGraph(const std::shared_ptr<const Catalog>& catalog, const GraphOptions& options)
    : LoadedGraph(catalog, check_graph(file_of(options), *catalog), options) {}

LoadedGraph::LoadedGraph(std::shared_ptr<const Catalog> catalog, Graph graph,
                         const GraphOptions& options)
    : catalog(std::move(catalog)),
      graph(std::move(graph)),
      inputs(options.inputs.empty() ? nullptr : std::make_unique<InputFiles>(options.inputs)),
      job(options.job) {
  job.settings.inputs = inputs.get();
}

PlannedJob LoadedGraph::plan(const JobOptions& options) const {
  PlannedJob planned(graph, *catalog, options);
  if (inputs != nullptr) inputs->check(planned.problem);
  if (planned.problem.rank == 0) print_notices(planned.machine.notices);
  return planned;
}

void LoadedGraph::fill(Execution& execution) const {
  execution.fill_standard_case();
  if (inputs != nullptr) inputs->load(execution);
}

std::vector<std::string> LoadedGraph::paths() const {
  std::vector<std::string> paths = inputs != nullptr ? inputs->paths() : std::vector<std::string>();
  for (const auto& file : graph.files) paths.push_back(file->path());
  paths.insert(paths.end(), {job.plan, job.platform});
  return paths;
}

void print_notices(const std::vector<std::string>& notices) {
  for (const std::string& notice : notices) fmt::print(stderr, "taskrun: {}\n", notice);
}

void require_static_policy(const Policy& policy) {
  if (policy.manner == Manner::dynamic)
    throw InputError(
        "--policy {}: StarPU decides while it runs, so there is nothing to plan or simulate; run "
        "the graph, or use 'taskrun pareto --measure'",
        policy.name);
}

}  // namespace taskrun
