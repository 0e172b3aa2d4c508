#include "graphs/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graphs/disjoint_sets.hpp"
#include "graphs/units.hpp"

namespace taskrun {
namespace {

std::string_view name_of(ElementType type) {
  return type == ElementType::integer ? "INTEGER" : "REAL";
}

std::string port_text(const Graph::Task& task, size_t binding) {
  return fmt::format("port '{}' of {}", task.codelet->port(binding).name, task.codelet->name);
}

void tighten(Rule& rule, const Rule& by) {
  Range& range = rule.range;
  if (std::pair(by.range.min, by.range.excludes_min) > std::pair(range.min, range.excludes_min))
    range = {by.range.min, range.max, by.range.excludes_min};
  range.max = std::min(range.max, by.range.max);
  rule.increases_downward |= by.increases_downward;
}

std::vector<int> buffers_of_any_shape(const Graph::Task& task) {
  std::vector<int> buffers;
  for (size_t i = 0; i < task.buffers.size(); ++i)
    if (const Port& port = task.codelet->port(i); !port.dimensions && !port.any_shape)
      buffers.push_back(task.buffers[i]);
  return buffers;
}

}  // namespace

std::string Graph::shape_text(const std::vector<int>& shape) const {
  std::vector<std::string_view> names;
  names.reserve(shape.size());
  for (const int dimension : shape) names.emplace_back(dimensions[dimension].name);
  return shape.empty() ? "a scalar" : fmt::format("[{}]", fmt::join(names, ", "));
}

void Shapes::require_dimensions(int buffer, const std::vector<int>& dimensions, const Place& place,
                                const std::string& who) {
  Buffer& found = graph_.buffers[buffer];
  if (shaped_.insert(buffer).second) found.dimensions = dimensions;
  if (found.dimensions != dimensions)
    refuse(place, "buffer '{}' is {}, but {} needs {}", found.name,
           graph_.shape_text(found.dimensions), who, graph_.shape_text(dimensions));
}

void Shapes::require_type(int buffer, ElementType type, const Place& place,
                          const std::string& who) {
  Buffer& found = graph_.buffers[buffer];
  if (typed_.insert(buffer).second) found.type = type;
  if (found.type != type)
    refuse(place, "buffer '{}' has type {}, but {} needs {}", found.name, name_of(found.type), who,
           name_of(type));
}

void Shapes::require_unit(int buffer, const std::string& unit, const Place& place,
                          const std::string& who) {
  if (unit.empty()) return;
  Buffer& found = graph_.buffers[buffer];
  if (found.unit.empty()) found.unit = unit;
  if (!same_unit(found.unit, unit))
    refuse(place, "buffer '{}' has the unit '{}', but {} needs '{}'", found.name, found.unit, who,
           unit);
}

int Shapes::find_dimension(const std::string& name) {
  for (size_t index = known_dimensions_.size(); index < graph_.dimensions.size(); ++index)
    known_dimensions_.emplace(graph_.dimensions[index].name, index);
  const auto found = known_dimensions_.find(name);
  return found == known_dimensions_.end() ? -1 : found->second;
}

void Shapes::infer() {
  for (const Graph::Task& task : graph_.tasks) apply_ports(task);
  share_shapes();
  share_units();
  for (const Graph::Task& task : graph_.tasks) check_task(task);
  for (const Graph::Loop& loop : graph_.loops) check_loop(loop);
  for (const Graph::Dimension& dimension : graph_.dimensions)
    if (dimension.ends_at >= 0)
      require_dimensions(dimension.ends_at, {}, dimension.place, "'ends_at'");
}

void Shapes::apply_ports(const Graph::Task& task) {
  DimensionsByName named;
  for (size_t i = 0; i < task.buffers.size(); ++i) learn_dimensions(task, i, named);
  for (size_t i = 0; i < task.buffers.size(); ++i) {
    const Port& port = task.codelet->port(i);
    const std::string who = port_text(task, i);
    require_type(task.buffers[i], port.type, task.place, who);
    require_unit(task.buffers[i], port.unit, task.place, who);
    if (!port.dimensions) continue;

    std::vector<int> dimensions;
    for (const std::string& name : *port.dimensions)
      dimensions.push_back(dimension_for(task, name, named));
    require_dimensions(task.buffers[i], dimensions, task.place, who);
    if ((task.codelet->takes_fields || task.codelet->takes_nodes) && !dimensions.empty() &&
        !(port.reach == Reach::whole && dimensions.size() == 1))
      graph_.dimensions[dimensions.back()].counts_fields = true;
    Buffer& buffer = graph_.buffers[task.buffers[i]];
    if (buffer.description.empty()) buffer.description = port.description;
    if (buffer.dataset.empty() && buffer.name == port.name) buffer.dataset = port.dataset;
    tighten(buffer.rule, port.rule);
  }
  add_size_rules(task, named);
}

// A buffer that has a shape already tells which of the graph's dimensions the codelet's names mean.
void Shapes::learn_dimensions(const Graph::Task& task, size_t binding, DimensionsByName& named) {
  const Port& port = task.codelet->port(binding);
  const Buffer& buffer = graph_.buffers[task.buffers[binding]];
  if (!port.dimensions || !shaped_.contains(task.buffers[binding])) return;
  const std::vector<std::string>& names = *port.dimensions;
  bool fits = names.size() == buffer.dimensions.size();
  for (size_t axis = 0; fits && axis < names.size(); ++axis) {
    // A dimension named like one of the port's must stand in that one's place.
    const std::string& own = graph_.dimensions[buffer.dimensions[axis]].name;
    fits = own == names[axis] || std::find(names.begin(), names.end(), own) == names.end();
    named.emplace(names[axis], buffer.dimensions[axis]);
  }
  if (!fits)
    refuse(task.place, "buffer '{}' is {}, but {} needs {}", buffer.name,
           graph_.shape_text(buffer.dimensions), port_text(task, binding),
           names.empty() ? "a scalar" : fmt::format("[{}]", fmt::join(names, ", ")));
}

int Shapes::dimension_for(const Graph::Task& task, const std::string& name,
                          DimensionsByName& named) {
  if (const auto known = named.find(name); known != named.end()) return known->second;
  if (const int declared = find_dimension(name); declared >= 0) return named[name] = declared;

  for (const FixedSize& fixed : task.codelet->fixed_sizes) {
    if (fixed.dimension != name) continue;
    Expression size = Expression::number(fixed.plus);
    if (!fixed.base.empty()) {
      const int base = dimension_for(task, fixed.base, named);
      size = graph_.dimensions[base].size.plus(fixed.plus);
    }
    graph_.dimensions.push_back({.name = name, .size = std::move(size), .place = task.place});
    return named[name] = static_cast<int>(graph_.dimensions.size()) - 1;
  }
  refuse(task.place, "{} needs a dimension '{}', which the graph does not declare{}",
         task.codelet->name, name, suggestion(name, names_of(graph_.dimensions)));
}

void Shapes::add_size_rules(const Graph::Task& task, const DimensionsByName& named) {
  for (const FixedSize& fixed : task.codelet->fixed_sizes) {
    const auto dimension = named.find(fixed.dimension);
    if (dimension == named.end()) continue;
    const int base = fixed.base.empty() ? -1 : named.at(fixed.base);
    if (!size_rules_.emplace(dimension->second, base, fixed.plus).second) continue;
    graph_.size_rules.push_back(
        {dimension->second,
         base < 0 ? Expression::number(fixed.plus) : graph_.dimensions[base].size.plus(fixed.plus),
         task.place});
  }
}

// Buffers that meet at ports of any shape, or in a rotation, take the shape that one of them has.
void Shapes::share_shapes() {
  DisjointSets alike(graph_.buffers.size());
  for (const Graph::Task& task : graph_.tasks) alike.join(buffers_of_any_shape(task));
  for (const Graph::Loop& loop : graph_.loops)
    for (const std::vector<int>& rotation : loop.rotations) alike.join(rotation);

  std::map<int, int> model_of_leader;
  for (const int buffer : shaped_) model_of_leader.emplace(alike.leader(buffer), buffer);
  for (int buffer = 0; buffer < std::ssize(graph_.buffers); ++buffer) {
    const auto model = model_of_leader.find(alike.leader(buffer));
    if (shaped_.insert(buffer).second && model != model_of_leader.end())
      graph_.buffers[buffer].dimensions = graph_.buffers[model->second].dimensions;
  }
}

// Likewise for the unit, among buffers that are copied or rotated into each other.
void Shapes::share_units() {
  DisjointSets alike(graph_.buffers.size());
  for (const Graph::Task& task : graph_.tasks)
    if (task.codelet->keeps_unit) alike.join(task.buffers);
  for (const Graph::Loop& loop : graph_.loops)
    for (const std::vector<int>& rotation : loop.rotations) alike.join(rotation);

  std::map<int, std::string> unit_of_leader;
  for (int buffer = 0; buffer < std::ssize(graph_.buffers); ++buffer)
    if (!graph_.buffers[buffer].unit.empty())
      unit_of_leader.emplace(alike.leader(buffer), graph_.buffers[buffer].unit);
  for (int buffer = 0; buffer < std::ssize(graph_.buffers); ++buffer)
    if (const auto unit = unit_of_leader.find(alike.leader(buffer));
        unit != unit_of_leader.end() && graph_.buffers[buffer].unit.empty())
      graph_.buffers[buffer].unit = unit->second;
}

void Shapes::check_task(const Graph::Task& task) {
  const std::vector<int> alike = buffers_of_any_shape(task);
  for (const int buffer : alike) {
    const Buffer& first = graph_.buffers[alike.front()];
    if (graph_.buffers[buffer].dimensions != first.dimensions)
      require_dimensions(buffer, first.dimensions, task.place,
                         fmt::format("{} with '{}'", task.codelet->name, first.name));
  }
  if (!task.codelet->keeps_unit) return;
  for (const int source : task.buffers)
    for (const int buffer : task.buffers)
      require_unit(buffer, graph_.buffers[source].unit, task.place,
                   fmt::format("{} with '{}'", task.codelet->name, graph_.buffers[source].name));
}

void Shapes::check_loop(const Graph::Loop& loop) {
  if (loop.until >= 0) {
    require_dimensions(loop.until, {}, loop.place, "'until'");
    require_type(loop.until, ElementType::real, loop.place, "'until'");
  }
  for (const Complaint::Part& part : loop.complaint.parts)
    if (part.buffer >= 0 && graph_.buffers[part.buffer].dimensions.size() > 1)
      refuse(loop.place, "a message cannot show '{}', which has several dimensions",
             graph_.buffers[part.buffer].name);
  for (const std::vector<int>& rotation : loop.rotations) {
    for (const int source : rotation) {
      const Buffer& model = graph_.buffers[source];
      const std::string who = fmt::format("rotating with '{}'", model.name);
      for (const int buffer : rotation) {
        require_dimensions(buffer, model.dimensions, loop.place, who);
        if (typed_.contains(source)) require_type(buffer, model.type, loop.place, who);
        require_unit(buffer, model.unit, loop.place, who);
      }
    }
  }
}

}  // namespace taskrun
