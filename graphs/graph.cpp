// Turns the steps of a graph file, and of the files that it includes, into a Graph.
#include "graphs/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "graphs/scope.hpp"
#include "graphs/shapes.hpp"

namespace taskrun {
namespace {

using StepMessages = google::protobuf::RepeatedPtrField<schema::Step>;

constexpr size_t most_steps = 20'000'000;  // a few small files can include each other past this

template <class Items>
size_t index_by_name(const Items& items, const std::string& name, const Place& place,
                     const Codelet& codelet, std::string_view what) {
  for (size_t i = 0; i < items.size(); ++i)
    if (items[i].name == name) return i;
  refuse(place, "{} has no {} '{}'{}", codelet.name, what, name, suggestion(name, names_of(items)));
}

class Checker {
 public:
  Checker(Graph& graph, const Catalog& catalog)
      : graph_(graph), catalog_(catalog), shapes_(graph) {}

  void check() {
    const GraphFile& file = *graph_.files.front();
    graph_.name = file.message().name().empty() ? file.name() : file.message().name();
    graph_.description = file.message().description();
    graph_.standard_case_fills_gaps = file.message().standard_case_fills_gaps();
    Scope scope(graph_, shapes_, file);
    if (file.message().steps().empty()) refuse(scope.place(file.message()), "there are no steps");
    add_steps(scope, file.message().steps(), graph_.steps);
    add_standard_case(scope);
    shapes_.infer();
    name_datasets();
  }

 private:
  void add_steps(Scope& scope, const StepMessages& messages, std::vector<Step>& steps,
                 Graph::Loop* loop = nullptr) {
    for (const schema::Step& step : messages) {
      const size_t first = steps.size();
      if (++steps_seen_ > most_steps)
        refuse(scope.place(step), "the graph has more than {} steps", most_steps);
      if (step.has_task())
        steps.push_back(add_task(scope, step.task()));
      else if (step.has_loop())
        steps.push_back(add_loop(scope, step.loop()));
      else if (step.has_include())
        add_include(scope, step.include(), steps);
      else
        refuse(scope.place(step), "a step is a task, a loop or an include");
      if (!step.when().empty()) make_conditional(scope, step, steps, first);
      if (step.every().empty()) continue;
      const Place place = scope.place(step);
      if (loop == nullptr) refuse(place, "'every' is only for the steps of a loop");
      for (size_t index = first; index < steps.size(); ++index)
        loop->every[index] = {scope.expression(step.every(), place, "every"), place};
    }
  }

  void make_conditional(const Scope& scope, const schema::Step& message, std::vector<Step>& steps,
                        size_t first) {
    const Place place = scope.place(message);
    graph_.loops.push_back(
        {.count = scope.expression(message.when(), place, "when"),
         .is_condition = true,
         .steps = {steps.begin() + static_cast<std::ptrdiff_t>(first), steps.end()},
         .place = place});
    steps.resize(first);
    steps.push_back({Step::Kind::loop, static_cast<int>(graph_.loops.size()) - 1});
  }

  const Codelet& find_codelet(const std::string& name, const Place& place) const {
    if (const auto found = catalog_.find(name); found != catalog_.end() && !found->second.internal)
      return found->second;
    std::vector<std::string> known;
    for (const auto& entry : catalog_)
      if (!entry.second.internal) known.push_back(entry.first);
    refuse(place, "there is no codelet '{}'{}", name, suggestion(name, known));
  }

  Step add_task(const Scope& scope, const schema::Task& message) {
    Graph::Task task{.device = message.device(),
                     .tolerance = message.tolerance(),
                     .place = scope.place(message)};
    task.codelet = &find_codelet(message.codelet(), task.place);
    if (!(task.tolerance >= 0)) refuse(task.place, "a tolerance cannot be negative");
    if (!task.device.empty() && !kind_of_device(task.device))
      refuse(task.place, "there is no device '{}'{}", task.device,
             suggestion(task.device, kind_names()));
    bind_ports(scope, message, task);
    refuse_overlaps(task);
    set_arguments(scope, message, task);
    graph_.tasks.push_back(std::move(task));
    return {Step::Kind::task, static_cast<int>(graph_.tasks.size()) - 1};
  }

  void bind_ports(const Scope& scope, const schema::Task& message, Graph::Task& task) {
    const Codelet& codelet = *task.codelet;
    const size_t fixed = codelet.ports.size() - (codelet.ports.back().repeated ? 1 : 0);
    task.buffers.assign(fixed, -1);
    for (const std::string& text : message.bind()) {
      const auto [name, target] = split_assignment(text, task.place);
      const size_t port = index_by_name(codelet.ports, name, task.place, codelet, "port");
      if (codelet.ports[port].is_scratch)
        refuse(task.place, "port '{}' is the codelet's own", name);
      const int buffer = scope.buffer(target, task.place);
      if (port == fixed)
        task.buffers.push_back(buffer);
      else if (std::exchange(task.buffers[port], buffer) >= 0)
        refuse(task.place, "port '{}' is bound twice", name);
    }
    for (size_t port = 0; port < fixed; ++port) {
      if (task.buffers[port] >= 0) continue;
      const std::string& name = codelet.ports[port].name;
      const Port& unbound = codelet.ports[port];
      const auto own = scope.buffers().find(name);
      if (unbound.is_scratch || (own == scope.buffers().end() && unbound.is_optional &&
                                 unbound.access == Access::write)) {
        task.buffers[port] = static_cast<int>(graph_.buffers.size());
        graph_.buffers.push_back({.name = name + " of " + codelet.name,
                                  .is_private = true,
                                  .is_scratch = unbound.is_scratch,
                                  .place = task.place});
        continue;
      }
      if (own == scope.buffers().end())
        refuse(task.place, "port '{0}' of {1} is not bound, and there is no buffer '{0}'{2}", name,
               codelet.name, suggestion(name, names_of(scope.buffers())));
      task.buffers[port] = own->second;
    }
  }

  void refuse_overlaps(const Graph::Task& task) const {
    const Codelet& codelet = *task.codelet;
    for (size_t writer = 0; writer < task.buffers.size(); ++writer) {
      if (codelet.port(writer).access == Access::read) continue;
      for (size_t other = 0; other < task.buffers.size(); ++other) {
        const Port& port = codelet.port(other);
        const bool harmless =
            codelet.in_place && port.access == Access::read && port.reach == Reach::own_tile;
        if (other != writer && task.buffers[other] == task.buffers[writer] && !harmless)
          refuse(task.place, "{} writes buffer '{}' through port '{}', so '{}' cannot use it too",
                 codelet.name, graph_.buffers[task.buffers[writer]].name, codelet.port(writer).name,
                 port.name);
      }
    }
  }

  void set_arguments(const Scope& scope, const schema::Task& message, Graph::Task& task) {
    const Codelet& codelet = *task.codelet;
    std::vector<std::optional<Expression>> given(codelet.parameters.size());
    for (const std::string& text : message.set()) {
      const auto [name, value] = split_assignment(text, task.place);
      const size_t index =
          index_by_name(codelet.parameters, name, task.place, codelet, "parameter");
      if (given[index]) refuse(task.place, "'{}' is set twice", name);
      const Parameter& parameter = codelet.parameters[index];
      given[index] = scope.expression(value, task.place, name, parameter.type, parameter.choices);
    }
    for (size_t i = 0; i < given.size(); ++i)
      task.arguments.push_back(given[i] ? std::move(*given[i])
                                        : implied_argument(scope, task, codelet.parameters[i]));
  }

  Expression implied_argument(const Scope& scope, const Graph::Task& task,
                              const Parameter& parameter) {
    if (const auto own = scope.parameters().find(parameter.name); own != scope.parameters().end()) {
      if (graph_.parameters[own->second].choices != parameter.choices)
        refuse(task.place, "the parameter '{}' has other choices than {} has for it: [{}]",
               parameter.name, task.codelet->name, fmt::join(parameter.choices, ", "));
      return Expression::parameter(own->second);
    }
    if (!parameter.default_value)
      refuse(task.place, "{} needs a value for its parameter '{}'", task.codelet->name,
             parameter.name);
    if (!parameter.constant) return Expression::number(*parameter.default_value);
    if (auto inherited = scope.constant(parameter.name)) return std::move(*inherited);

    const auto [entry, is_new] = constants_.emplace(parameter.name, graph_.parameters.size());
    if (is_new)
      graph_.parameters.push_back({.name = parameter.name,
                                   .type = parameter.type,
                                   .value = Expression::number(*parameter.default_value),
                                   .default_text = fmt::format("{}", *parameter.default_value),
                                   .range = parameter.range,
                                   .help = parameter.help,
                                   .dataset = parameter.name,
                                   .unit = parameter.unit,
                                   .constant_of = task.codelet,
                                   .place = task.place});
    return Expression::parameter(entry->second);
  }

  Step add_loop(Scope& scope, const schema::Loop& message) {
    Graph::Loop loop{.place = scope.place(message)};
    loop.count = scope.expression(message.count(), loop.place, "count");
    if (message.steps().empty()) refuse(loop.place, "the loop has no steps");
    add_steps(scope, message.steps(), loop.steps, &loop);
    if (message.has_until()) {
      const Place place = scope.place(message.until());
      if (!loop.every.empty()) refuse(place, "a loop with 'until' cannot have steps with 'every'");
      loop.until = scope.buffer(message.until().buffer(), place);
      loop.below = scope.expression(message.until().below(), place, "below");
      if (!message.until().expected().empty())
        loop.expected = scope.expression(message.until().expected(), place, "expected");
      loop.complaint = {scope.parts_of(message.until().message(), place),
                        message.until().blames_input()};
    }
    std::set<int> rotating;
    for (const schema::Rotation& rotation : message.rotate()) {
      const Place place = scope.place(rotation);
      if (rotation.buffers_size() < 2) refuse(place, "a rotation needs two buffers or more");
      std::vector<int>& buffers = loop.rotations.emplace_back();
      for (const std::string& name : rotation.buffers()) {
        buffers.push_back(scope.buffer(name, place));
        if (!rotating.insert(buffers.back()).second) refuse(place, "'{}' rotates twice", name);
      }
    }
    graph_.loops.push_back(std::move(loop));
    return {Step::Kind::loop, static_cast<int>(graph_.loops.size()) - 1};
  }

  const GraphFile& open_included(const Scope& scope, const schema::Include& message) {
    const auto folder = std::filesystem::path(scope.file().path()).parent_path();
    const GraphFile*& file = opened_[{folder, message.graph()}];
    try {
      if (file == nullptr)
        file = graph_.files.emplace_back(GraphFile::open(message.graph(), folder)).get();
    } catch (const InputError& error) {
      refuse(scope.place(message), "{}", error.what());
    }
    const auto identity = [](const GraphFile& of) {
      return of.path().empty() ? of.name() : of.path().string();
    };
    std::string chain = file->name();
    for (const Scope* outer = &scope; outer != nullptr; outer = outer->parent()) {
      chain.insert(0, outer->file().name() + " -> ");
      if (identity(outer->file()) == identity(*file))
        refuse(scope.place(message), "the includes form a cycle: {}", chain);
    }
    return *file;
  }

  void add_include(Scope& scope, const schema::Include& message, std::vector<Step>& steps) {
    const GraphFile& file = open_included(scope, message);
    std::string prefix = std::filesystem::path(message.graph()).stem();
    if (const int uses = ++include_counts_[prefix]; uses > 1) prefix += fmt::format("#{}", uses);
    Scope inner(scope, message, file, prefix + ".", catalog_);
    add_steps(inner, file.message().steps(), steps);
    add_standard_case(inner);
  }

  // An included graph's case comes first, and only if it fills an input of the whole graph.
  void add_standard_case(const Scope& scope) {
    std::vector<Step> steps;
    bool is_needed = scope.parent() == nullptr;
    for (const schema::Task& message : scope.file().message().standard_case()) {
      steps.push_back(add_task(scope, message));
      const Graph::Task& task = graph_.tasks.back();
      for (size_t i = 0; i < task.buffers.size(); ++i)
        is_needed |= task.codelet->port(i).access != Access::read &&
                     graph_.buffers[task.buffers[i]].is_input;
    }
    if (is_needed)
      graph_.standard_case.insert(graph_.standard_case.end(), steps.begin(), steps.end());
  }

  // What an output file will hold must have names that netCDF takes.
  void name_datasets() {
    std::set<std::string_view> written;
    const auto claim = [&](const std::string& dataset, const Place& place) {
      const auto is_plain = [](unsigned char letter) {
        return letter >= ' ' && letter != '/' && letter != 127;
      };
      const auto first = static_cast<unsigned char>(dataset.front());
      if (!std::all_of(dataset.begin(), dataset.end(), is_plain) || dataset.size() > 255 ||
          dataset.ends_with(' ') || (std::isalnum(first) == 0 && first != '_' && first < 128))
        refuse(place, "NetCDF cannot name a dataset '{}'", dataset);
      if (!written.insert(dataset).second)
        refuse(place, "an output file would have two datasets named '{}'", dataset);
    };
    for (const Graph::Dimension& dimension : graph_.dimensions)
      if (!dimension.dataset.empty()) claim(dimension.dataset, dimension.place);
    for (Buffer& buffer : graph_.buffers) {
      if (buffer.dataset.empty()) buffer.dataset = buffer.name;
      if (buffer.dimensions.size() > 1) {
        const Graph::Dimension& split = graph_.dimensions[buffer.split_dimension()];
        buffer.is_fields = split.counts_fields;
        buffer.points_first = split.counts_fields || split.first_in_files;
      }
      const std::vector<int> order = buffer.file_dimensions();
      for (int axis = 0; axis < std::ssize(order); ++axis)
        if (graph_.dimensions[order[axis]].omitted_if_one &&
            order[axis] != buffer.split_dimension())
          buffer.omitted_axis = axis;
      if (buffer.is_output) claim(buffer.dataset, buffer.place);
    }
  }

  Graph& graph_;
  const Catalog& catalog_;
  Shapes shapes_;
  size_t steps_seen_ = 0;
  Scope::Indices constants_, include_counts_;
  std::map<std::pair<std::filesystem::path, std::string>, const GraphFile*> opened_;
};

}  // namespace

int Graph::buffer_named(const std::string& wanted, std::string_view context) const {
  for (int buffer = 0; buffer < std::ssize(buffers); ++buffer)
    if (buffers[buffer].name == wanted && !buffers[buffer].is_private) return buffer;
  std::vector<std::string> known;
  for (const Buffer& buffer : buffers)
    if (!buffer.is_private) known.push_back(buffer.name);
  throw InputError("{}{} has no buffer '{}'{}", context, name, wanted, suggestion(wanted, known));
}

Graph check_graph(std::shared_ptr<const GraphFile> file, const Catalog& catalog) {
  Graph graph;
  graph.files.push_back(std::move(file));
  Checker(graph, catalog).check();
  return graph;
}

}  // namespace taskrun
