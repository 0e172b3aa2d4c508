#include "graphs/task_dag.hpp"

#include <cmath>
#include <map>

#include "graphs/graph_file.hpp"
#include "taskrun/graph.pb.h"

namespace taskrun {
namespace {

void add_factor(schema::Graph& graph, const std::string& name, const std::string& help) {
  schema::Parameter& parameter = *graph.add_parameters();
  parameter.set_name(name);
  parameter.set_default_("1");
  parameter.set_min(0);
  parameter.set_help(help);
}

}  // namespace

std::string TaskDag::graph(FileFormat format) const {
  schema::Graph graph;
  graph.set_name(name);
  graph.set_description(description);
  graph.set_format_version(graph_format_version);
  add_factor(graph, "work", "factor on each task's flops and bytes");
  add_factor(graph, "data", "factor on the size of each task's result");

  std::map<double, std::string> dimension_of_size;
  std::vector<bool> is_needed(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    const double elements = std::ceil(node.elements);
    const auto [dimension, is_new] =
        dimension_of_size.emplace(elements, fmt::format("n{}", dimension_of_size.size()));
    if (is_new) {
      schema::Dimension& added = *graph.add_dimensions();
      added.set_name(dimension->second);
      added.set_size(fmt::format("max(1, floor(data * {}))", elements));
    }
    schema::Buffer& result = *graph.add_buffers();
    result.set_name(fmt::format("t{}", index + 1));
    result.add_dimensions(dimension->second);

    schema::Task& task = *graph.add_steps()->mutable_task();
    task.set_codelet("opaque");
    task.add_bind("y=" + result.name());
    for (const int needed : node.needs) {
      task.add_bind(fmt::format("x=t{}", needed + 1));
      is_needed[needed] = true;
    }
    task.add_set(fmt::format("flops=work * {:.5g}", node.flops));
    task.add_set(fmt::format("bytes=work * {:.5g}", node.bytes));
    task.add_set(fmt::format("parallelism={:.5g}", node.parallelism));
    task.add_set("value=1");
  }
  for (size_t index = 0; index < nodes.size(); ++index)
    if (!is_needed[index]) graph.add_outputs(fmt::format("t{}", index + 1));
  return serialize(graph, format);
}

}  // namespace taskrun
