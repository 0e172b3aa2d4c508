#include "interfaces/cpp/bindings.hpp"

namespace taskrun {
namespace {

// A plain array is one block, which only one of a CPU's threads can work on.
constexpr std::int64_t widest_plain_block = 128;

bool rotates(const Graph& graph, int buffer) {
  for (const Graph::Loop& loop : graph.loops)
    for (const std::vector<int>& rotation : loop.rotations)
      if (std::find(rotation.begin(), rotation.end(), buffer) != rotation.end()) return true;
  return false;
}

}  // namespace

void refuse_overlap(const Bindings& bindings, int buffer, const HostArray& array) {
  for (const auto& [other, bound] : bindings)
    if (other != buffer && bound.array.overlaps(array))
      throw InputError("'{}' overlaps the array of '{}'", array.name(), bound.array.name());
}

Tailoring::Tailoring(const Graph& graph, const Bindings& bindings,
                     const std::map<std::string, double>& parameters, const InputFacts* files,
                     std::map<int, std::string> copied, const Hosting& among_ranks)
    : hosting(among_ranks), copied(std::move(copied)), origins(graph.dimensions.size()) {
  std::vector<std::pair<int, const BoundArray*>> arrays;
  for (const auto& [buffer, bound] : bindings) arrays.emplace_back(buffer, &bound);
  std::sort(arrays.begin(), arrays.end(),
            [](const auto& a, const auto& b) { return a.second->order < b.second->order; });
  for (const auto& entry : arrays)
    if (!precision) precision = entry.second->array.precision();
  infer_sizes(graph, arrays, parameters, files);
  infer_truncations(graph, arrays, parameters);
  for (const Graph::Parameter& parameter : graph.parameters)
    for (const int buffer : parameter.true_if_given)
      if (bindings.contains(buffer)) assignments.push_back(parameter.name + "=true");
  for (const auto& [name, value] : parameters)
    assignments.push_back(fmt::format("{}={}", name, value));
  choose_widths(graph, arrays);
}

// Only a plain array or a file tells how many points a ragged last block has.
void Tailoring::infer_sizes(const Graph& graph,
                            const std::vector<std::pair<int, const BoundArray*>>& arrays,
                            const std::map<std::string, double>& parameters,
                            const InputFacts* files) {
  std::set<int> known;
  for (const auto& [dimension, cuts] : hosting.cuts)
    if (const auto parameter = graph.dimensions[dimension].size.bare_parameter();
        parameter && graph.parameters[*parameter].settable && known.insert(*parameter).second &&
        !parameters.contains(graph.parameters[*parameter].name))
      assignments.push_back(fmt::format("{}={}", graph.parameters[*parameter].name, cuts.back()));
  for (const bool takes_padding : {false, true}) {
    for (const auto& [buffer, bound] : arrays) {
      const std::vector<int>& dimensions = graph.buffers[buffer].dimensions;
      for (size_t axis = 0; axis < dimensions.size(); ++axis) {
        const auto parameter = graph.dimensions[dimensions[axis]].size.bare_parameter();
        const bool has_padding = bound->array.is_blocked() && !graph.buffers[buffer].is_fields &&
                                 axis + 1 == dimensions.size();
        if (!parameter || has_padding != takes_padding) continue;
        const Graph::Parameter& declared = graph.parameters[*parameter];
        if (!declared.settable || parameters.contains(declared.name) ||
            !known.insert(*parameter).second)
          continue;
        const auto stated = has_padding && files != nullptr
                                ? size_in_files(graph, dimensions[axis], *files)
                                : std::nullopt;
        const auto padded = static_cast<double>(bound->array.size(axis));
        if (stated && stated->value <= padded &&
            stated->value > padded - static_cast<double>(bound->array.width()))
          continue;
        assignments.push_back(fmt::format("{}={}", declared.name, bound->array.size(axis)));
        origins[dimensions[axis]] = fmt::format(" (from '{}')", bound->array.name());
      }
    }
  }
}

void Tailoring::infer_truncations(const Graph& graph,
                                  const std::vector<std::pair<int, const BoundArray*>>& arrays,
                                  const std::map<std::string, double>& parameters) {
  for (const auto& [buffer, bound] : arrays)
    for (const Graph::Parameter& parameter : graph.parameters)
      if (parameter.type == ValueType::truncation && parameter.settable &&
          graph.buffers[buffer].is_fields && parameter.dataset == graph.buffers[buffer].dataset &&
          !parameters.contains(parameter.name))
        assignments.push_back(fmt::format(
            "{}={}", parameter.name,
            truncation_of_field(bound->array.size(0), "'" + bound->array.name() + "'")));
}

// Blocked arrays decide first. A single row suits any width.
void Tailoring::choose_widths(const Graph& graph,
                              const std::vector<std::pair<int, const BoundArray*>>& arrays) {
  std::map<int, const HostArray*> deciders;  // by dimension
  for (const bool is_blocked : {true, false}) {
    for (const auto& [buffer, bound] : arrays) {
      const HostArray& array = bound->array;
      if (array.is_blocked() != is_blocked) continue;
      const Buffer& declared = graph.buffers[buffer];
      Hosting::Binding& binding =
          hosting.bindings[declared.name] = {.is_resident = bound->is_resident};
      const bool has_rows = declared.dimensions.size() > 1;
      const auto decider = deciders.find(declared.split_dimension());
      const bool disagrees =
          has_rows && decider != deciders.end() && decider->second->width() != array.width();
      if (disagrees && is_blocked)
        throw InputError("'{}' has blocks of {}, but '{}' has blocks of {}", array.name(),
                         array.width(), decider->second->name(), decider->second->width());
      if (has_rows && is_blocked && array.width() > widest_block)
        throw InputError("'{}' has blocks of {}, but they may have at most {}", array.name(),
                         array.width(), widest_block);
      if (rotates(graph, buffer)) copied.emplace(buffer, "the graph rotates it");
      if (has_rows && !is_blocked &&
          (disagrees || array.width() > (array.gpu() ? widest_block : widest_plain_block)))
        copied.emplace(buffer, "it is plain, not blocked");
      if (copied.contains(buffer)) continue;
      binding.lender = array.gpu() ? fmt::format("cuda{}", *array.gpu()) : host_lender;
      if (!has_rows) continue;
      binding.block_width = array.width();
      deciders.emplace(declared.split_dimension(), &array);
    }
  }
}

void require_fit(const Problem& problem, const Bindings& bindings, const Tailoring& tailoring) {
  for (const auto& [buffer, bound] : bindings) {
    bound.array.require_fit(problem, tailoring.origins);
    if (bound.array.is_read_only() && problem.buffers[buffer].is_output)
      throw InputError("'{}' is read-only, but the graph writes it", bound.array.name());
  }
}

}  // namespace taskrun
