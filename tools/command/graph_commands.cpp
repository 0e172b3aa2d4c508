// check and convert. Neither starts StarPU.
#include "codelets/catalog.hpp"
#include "graphs/dot.hpp"
#include "graphs/extension.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/files/inputs.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {

ExitStatus check_graph_file(const GraphOptions& options) {
  const Graph graph = check_graph(GraphFile::open(options.graph), builtin_codelets());
  const InputFiles inputs(options.inputs);
  ProblemSettings settings = options.job.settings;
  if (!options.inputs.empty()) settings.inputs = &inputs;
  const Problem problem = make_problem(graph, builtin_codelets(), settings);
  if (settings.inputs != nullptr) {
    inputs.check(problem);
    inputs.check_values(problem);
  }
  fmt::print("{}: ok (tasks: {}, loops: {}, buffers: {})\n", options.graph,
             graph.tasks.size() - graph.standard_case.size(), graph.loops.size(),
             graph.buffers.size());
  return success;
}

ExitStatus convert_graph(const std::string& from, const std::string& to) {
  const std::shared_ptr<const GraphFile> file = GraphFile::open(from);
  const Graph graph = check_graph(file, builtin_codelets());
  make_problem(graph, builtin_codelets(), {});
  const bool is_drawing = has_extension(to, {".dot", ".gv"});
  const std::string content = is_drawing ? to_dot(graph) : file->serialize(graph_format_of(to));
  for (const auto& used : graph.files) refuse_overwriting(to, {used->path()});
  AtomicFile(to).replace_with(content);
  return success;
}

}  // namespace taskrun
