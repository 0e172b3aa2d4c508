#include "graphs/dot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace taskrun {
namespace {

std::string dot_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter == '\n' ? "\\n" : letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return result + '"';
}

class Drawing {
 public:
  explicit Drawing(const Graph& graph) : graph_(graph), writer_(graph.buffers.size(), "inputs") {}

  std::string draw() && {
    add_steps(graph_.steps, "  ");
    for (int buffer = 0; buffer < std::ssize(graph_.buffers); ++buffer)
      if (graph_.buffers[buffer].is_output) add_edge(buffer, "outputs");

    std::string text =
        fmt::format("digraph {} {{\n  node [shape=box, style=rounded];\n", dot_string(graph_.name));
    text += "  inputs [shape=plaintext];\n  outputs [shape=plaintext];\n" + nodes_;
    for (const auto& [ends, buffers] : edges_)
      text += fmt::format("  {} -> {} [label={}];\n", ends.first, ends.second,
                          dot_string(edge_label(buffers)));
    return text + "}\n";
  }

 private:
  void add_steps(const std::vector<Step>& steps, const std::string& indent) {
    for (const Step& step : steps) {
      if (step.is_loop())
        add_loop(step.index, indent);
      else
        add_task(step.index, indent);
    }
  }

  void add_task(int index, const std::string& indent) {
    const Graph::Task& task = graph_.tasks[index];
    const std::string node = fmt::format("task{}", index);
    const std::string pin = task.device.empty() ? "" : "\non " + task.device;
    nodes_ += fmt::format("{}{} [label={}];\n", indent, node, dot_string(task.codelet->name + pin));
    for (size_t i = 0; i < task.buffers.size(); ++i)
      if (task.codelet->port(i).access != Access::write) add_edge(task.buffers[i], node);
    for (size_t i = 0; i < task.buffers.size(); ++i)
      if (task.codelet->port(i).access != Access::read) writer_[task.buffers[i]] = node;
  }

  void add_loop(int index, const std::string& indent) {
    const Graph::Loop& loop = graph_.loops[index];
    std::string label = loop.is_condition ? "optional" : "loop";
    if (const auto parameter = loop.count.bare_parameter())
      label += (loop.is_condition ? " with " : " over ") + graph_.parameters[*parameter].name;
    if (loop.until >= 0)
      label += fmt::format(" until {} is small", graph_.buffers[loop.until].name);
    for (const std::vector<int>& rotation : loop.rotations)
      label += "\nrotates " + edge_label(rotation);
    if (!loop.every.empty())
      label += fmt::format("\n{} of its steps run only now and then", loop.every.size());
    nodes_ += fmt::format("{0}subgraph cluster_{1} {{\n{0}  label={2};\n", indent, index,
                          dot_string(label));
    add_steps(loop.steps, indent + "  ");
    nodes_ += indent + "}\n";
    for (const std::vector<int>& rotation : loop.rotations)
      for (size_t i = 1; i < rotation.size(); ++i)
        std::swap(writer_[rotation[i - 1]], writer_[rotation[i]]);
  }

  void add_edge(int buffer, const std::string& reader) {
    std::vector<int>& buffers = edges_[{writer_[buffer], reader}];
    if (std::find(buffers.begin(), buffers.end(), buffer) == buffers.end())
      buffers.push_back(buffer);
  }

  [[nodiscard]] std::string edge_label(const std::vector<int>& buffers) const {
    constexpr size_t names_in_a_line = 3;
    std::string label;
    for (size_t i = 0; i < buffers.size(); ++i) {
      if (i > 0) label += i % names_in_a_line == 0 ? ",\n" : ", ";
      label += graph_.buffers[buffers[i]].name;
    }
    return label;
  }

  const Graph& graph_;
  std::vector<std::string> writer_;  // the node that last wrote each buffer
  std::string nodes_;
  std::map<std::pair<std::string, std::string>, std::vector<int>> edges_;
};

}  // namespace

std::string to_dot(const Graph& graph) { return Drawing(graph).draw(); }

}  // namespace taskrun
