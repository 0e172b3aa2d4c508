// check, convert and generate. None starts StarPU.
#include "graphs/dot.hpp"
#include "graphs/extension.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/loaded_graph.hpp"
#include "runtime/registry.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {

ExitStatus check_graph_file(const GraphOptions& options) {
  const LoadedGraph loaded(options);
  const Graph& graph = loaded.graph;
  const Problem problem = make_problem(graph, *loaded.catalog, loaded.job.settings);
  if (loaded.inputs != nullptr) {
    loaded.inputs->check(problem);
    loaded.inputs->check_values(problem);
  }
  fmt::print("{}: ok (tasks: {}, loops: {}, buffers: {})\n", options.graph,
             graph.tasks.size() - graph.standard_case.size(), graph.loops.size(),
             graph.buffers.size());
  return success;
}

ExitStatus convert_graph(const std::string& from, const std::string& to) {
  const std::shared_ptr<const GraphFile> file = GraphFile::open(from);
  const Graph graph = check_graph(file, *current_codelets());
  make_problem(graph, *current_codelets(), {});
  const bool is_drawing = has_extension(to, {".dot", ".gv"});
  const std::string content = is_drawing ? to_dot(graph) : file->serialize(format_of(to, "graph"));
  for (const auto& used : graph.files) refuse_overwriting(to, {used->path()});
  AtomicFile(to).replace_with(content);
  return success;
}

ExitStatus generate_graph(const GenerateOptions& options) {
  const FileFormat format = format_of(options.output, "graph");
  refuse_overwriting(options.output, {options.platform});
  const AtomicFile file(options.output);
  const Machine machine(
      *current_codelets(),
      {.platform = options.platform, .is_simulated = true, .uses_cost_cache = true});
  file.replace_with(generate(options.recipe, machine.platform).graph(format));
  return success;
}

}  // namespace taskrun
