#include "graphs/scope.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "graphs/grid.hpp"

namespace taskrun {
namespace {

void require_name(const std::string& name, const Place& place) {
  const bool letters = std::all_of(name.begin(), name.end(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  });
  if (name.empty()) refuse(place, "the name is missing");
  if (!letters || std::isdigit(static_cast<unsigned char>(name[0])) != 0)
    refuse(place, "'{}' is no name: use letters, digits and '_', and no digit first", name);
}

template <class Declarations>
void require_distinct_names(const Scope& scope, const Declarations& declarations) {
  std::set<std::string_view> seen;
  for (const auto& declaration : declarations) {
    require_name(declaration.name(), scope.place(declaration));
    if (!seen.insert(declaration.name()).second)
      refuse(scope.place(declaration), "'{}' is declared twice", declaration.name());
  }
}

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t");
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

void require_one_of(const std::string& name, const std::vector<std::string>& known,
                    const Place& place, const GraphFile& file, std::string_view what) {
  if (std::find(known.begin(), known.end(), name) == known.end())
    refuse(place, "{} has no {} '{}'{}", file.name(), what, name, suggestion(name, known));
}

}  // namespace

std::pair<std::string, std::string> split_assignment(const std::string& text, const Place& place) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) refuse(place, "'{}' should have the form name=value", text);
  return {trimmed(text.substr(0, equals)), trimmed(text.substr(equals + 1))};
}

Scope::Scope(Graph& graph, Shapes& shapes, const GraphFile& file)
    : graph_(graph), shapes_(shapes), file_(file) {
  declare_all();
}

Scope::Scope(Scope& parent, const schema::Include& include, const GraphFile& file,
             std::string prefix, const Catalog& catalog)
    : graph_(parent.graph_),
      shapes_(parent.shapes_),
      file_(file),
      parent_(&parent),
      prefix_(std::move(prefix)),
      include_place_(parent.place(include)) {
  take_from_include(include, catalog);
  share_dimensions();
  declare_all();
}

std::optional<Expression> Scope::constant(const std::string& name) const {
  if (const auto own = parameters_.find(name); own != parameters_.end())
    return Expression::parameter(own->second);
  if (const auto set = set_by_include_.find(name); set != set_by_include_.end()) return set->second;
  return parent_ == nullptr ? std::nullopt : parent_->constant(name);
}

int Scope::buffer(const std::string& name, const Place& place) const {
  const auto found = buffers_.find(name);
  if (found == buffers_.end())
    refuse(place, "there is no buffer '{}'{}", name, suggestion(name, names_of(buffers_)));
  return found->second;
}

int Scope::parameter(std::string_view name) const {
  const auto found = parameters_.find(std::string(name));
  if (found != parameters_.end()) return found->second;
  throw InputError("there is no parameter '{}'{}", name, suggestion(name, names_of(parameters_)));
}

// While parameters are being declared, also one that is still to come.
int Scope::any_parameter(std::string_view name) const {
  const auto& declared = file_.message().parameters();
  for (auto index = static_cast<int>(parameters_.size()); index < declared.size(); ++index)
    if (declared[index].name() == name)
      return static_cast<int>(graph_.parameters.size() - parameters_.size()) + index;
  return parameter(name);
}

Expression Scope::expression(std::string_view text, const Place& place, std::string_view field,
                             ValueType type, std::span<const std::string> choices) const {
  if (text.empty()) refuse(place, "'{}' is missing", field);
  try {
    const std::string word = trimmed(std::string(text));
    const bool is_name = word.find_first_of("(=") == word.npos && !parameters_.contains(word);
    if (is_name && type == ValueType::grid) return Expression::number(Grid::named(word).number());
    if (is_name && !choices.empty()) return Expression::number(choice_named(word, choices));
    const auto choices_of = [this](int index) {
      return index < std::ssize(graph_.parameters) ? std::span(graph_.parameters[index].choices)
                                                   : std::span<std::string>();
    };
    return Expression::parse(text, {std::bind_front(&Scope::parameter, this),
                                    std::bind_front(&Scope::any_parameter, this), choices_of});
  } catch (const InputError& error) {
    refuse(place, "{}: {}", field, error.what());
  }
}

std::vector<Complaint::Part> Scope::parts_of(std::string_view text, const Place& place) const {
  std::vector<Complaint::Part> parts;
  while (!text.empty()) {
    const size_t open = text.find('{');
    parts.push_back({std::string(text.substr(0, open))});
    if (open == text.npos) break;
    const size_t close = text.find('}', open);
    if (close == text.npos) refuse(place, "the message has a '{{' without a '}}'");
    const std::string name(text.substr(open + 1, close - open - 1));
    if (const auto found = parameters_.find(name); found != parameters_.end())
      parts.back().parameter = found->second;
    else
      parts.back().buffer = buffer(name, place);
    text.remove_prefix(close + 1);
  }
  return parts;
}

void Scope::declare_all() {
  const schema::Graph& message = file_.message();
  require_distinct_names(*this, message.parameters());
  require_distinct_names(*this, message.dimensions());
  require_distinct_names(*this, message.buffers());
  for (const auto& parameter : message.parameters()) declare(parameter);
  for (const auto& dimension : message.dimensions()) declare(dimension);
  for (const std::string& name : message.inputs()) declare_port(name, true);
  for (const std::string& name : message.outputs()) declare_port(name, false);
  for (const auto& buffer : message.buffers()) declare(buffer);
  refer_to_buffers();
}

void Scope::refer_to_buffers() {
  for (const auto& declared : file_.message().parameters()) {
    if (declared.true_if_given().empty()) continue;
    if (declared.type() != schema::Parameter::BOOLEAN)
      refuse(place(declared), "'true_if_given' is only for a BOOLEAN");
    Graph::Parameter& parameter = graph_.parameters[parameters_.at(declared.name())];
    for (const std::string& name : declared.true_if_given()) {
      const int given = buffer(name, place(declared));
      if (set_by_include_.contains(declared.name())) continue;
      if (graph_.buffers[given].is_input)
        parameter.true_if_given.push_back(given);
      else
        parameter.value = Expression::number(1);
    }
  }
  for (const auto& declared : file_.message().dimensions())
    if (!declared.ends_at().empty())
      graph_.dimensions[shapes_.find_dimension(declared.name())].ends_at =
          buffer(declared.ends_at(), place(declared));
}

void Scope::take_from_include(const schema::Include& include, const Catalog& catalog) {
  const schema::Graph& message = file_.message();
  std::vector<std::string> parameters;
  for (const auto& parameter : message.parameters()) parameters.push_back(parameter.name());
  for (const auto& entry : catalog)
    for (const Parameter& parameter : entry.second.parameters)
      if (parameter.constant) parameters.push_back(parameter.name);
  for (const std::string& text : include.set()) {
    const auto [name, value] = split_assignment(text, include_place_);
    require_one_of(name, parameters, include_place_, file_, "parameter");
    ValueType type = ValueType::real;
    std::vector<std::string> choices;
    for (const auto& parameter : message.parameters()) {
      if (parameter.name() != name) continue;
      type = static_cast<ValueType>(parameter.type());
      choices.assign(parameter.choices().begin(), parameter.choices().end());
    }
    Expression given = parent_->expression(value, include_place_, name, type, choices);
    if (!set_by_include_.emplace(name, std::move(given)).second)
      refuse(include_place_, "'{}' is set twice", name);
  }

  std::vector<std::string> ports(message.inputs().begin(), message.inputs().end());
  ports.insert(ports.end(), message.outputs().begin(), message.outputs().end());
  for (const auto& buffer : message.buffers()) ports.push_back(buffer.name());
  for (const std::string& text : include.bind()) {
    const auto [name, target] = split_assignment(text, include_place_);
    require_one_of(name, ports, include_place_, file_, "buffer");
    if (!buffers_.emplace(name, parent_->buffer(target, include_place_)).second)
      refuse(include_place_, "'{}' is bound twice", name);
  }
}

// Dimensions of one name are one dimension, so a parameter that is just a size follows it.
void Scope::share_dimensions() {
  for (const auto& dimension : file_.message().dimensions())
    if (const int shared = shapes_.find_dimension(dimension.name()); shared >= 0)
      set_by_include_.emplace(trimmed(dimension.size()), graph_.dimensions[shared].size);
}

void Scope::declare(const schema::Parameter& parameter) {
  const Place here = place(parameter);
  if (!schema::Parameter::Type_IsValid(parameter.type())) refuse(here, "the type is unknown");
  const auto type = static_cast<ValueType>(parameter.type());
  const std::vector<std::string> choices(parameter.choices().begin(), parameter.choices().end());
  if (choices.empty() == (type == ValueType::choice))
    refuse(here, "a CHOICE has 'choices', and no other type has");
  for (const std::string& choice : choices) require_name(choice, here);
  Graph::Parameter result{.name = prefix_ + parameter.name(),
                          .type = type,
                          .value = expression(parameter.default_(), here, "default", type, choices),
                          .default_text = parameter.default_(),
                          .help = parameter.help(),
                          .dataset = parameter.dataset(),
                          .unit = parameter.unit(),
                          .place = here,
                          .choices = choices};
  if (!choices.empty()) result.range = {0, static_cast<double>(choices.size() - 1)};
  if (parameter.has_min()) result.range.min = parameter.min();
  if (parameter.has_max()) result.range.max = parameter.max();
  if (!(result.range.min <= result.range.max)) refuse(here, "'min' is not at or below 'max'");
  if (const auto set = set_by_include_.find(parameter.name()); set != set_by_include_.end()) {
    result.value = set->second;
    result.settable = false;
    result.dataset.clear();
    result.place = include_place_;
  } else if (!parameter.single_default().empty()) {
    result.single_value =
        expression(parameter.single_default(), here, "single_default", type, choices);
    result.default_text += ", in single " + parameter.single_default();
  }
  parameters_[parameter.name()] = static_cast<int>(graph_.parameters.size());
  graph_.parameters.push_back(std::move(result));
}

void Scope::declare(const schema::Dimension& dimension) {
  Expression size = expression(dimension.size(), place(dimension), "size");
  if (const int shared = shapes_.find_dimension(dimension.name()); shared >= 0) {
    graph_.size_rules.push_back({shared, std::move(size), include_place_});
    return;
  }
  // A size that an include hands down stays the includer's parameter, so that files can set it.
  if (const auto bare = size.bare_parameter(); bare && !graph_.parameters[*bare].settable)
    size = graph_.parameters[*bare].value;
  graph_.dimensions.push_back({dimension.name(), std::move(size), dimension.repeats(),
                               dimension.dataset(), place(dimension), dimension.first_in_files()});
  graph_.dimensions.back().omitted_if_one = dimension.omitted_if_one();
}

int Scope::find_or_add_buffer(const std::string& name, const Place& place) {
  const auto [entry, is_new] = buffers_.emplace(name, graph_.buffers.size());
  if (is_new) graph_.buffers.push_back({.name = prefix_ + name, .place = place});
  return entry->second;
}

// An included graph's input that nobody provides becomes an input of the whole graph; such an
// output becomes a temporary of the includer, for its later steps to use.
void Scope::declare_port(const std::string& name, bool is_input) {
  const Place here = place(file_.message());
  require_name(name, here);
  if (parent_ == nullptr) {
    Buffer& buffer = graph_.buffers[find_or_add_buffer(name, here)];
    if (!is_input)
      buffer.output_rank =
          static_cast<int>(std::ranges::count(graph_.buffers, true, &Buffer::is_output));
    (is_input ? buffer.is_input : buffer.is_output) = true;
    return;
  }
  if (buffers_.contains(name)) return;
  if (is_input && !parent_->buffers_.contains(name)) {
    parent_->declare_port(name, true);
    handed_up_.insert(name);
  }
  buffers_[name] = parent_->find_or_add_buffer(name, here);
}

void Scope::declare(const schema::Buffer& buffer) {
  const Place here = place(buffer);
  const int index = find_or_add_buffer(buffer.name(), here);
  const std::string who = "this declaration";

  std::vector<int> dimensions;
  for (const std::string& name : buffer.dimensions()) {
    dimensions.push_back(shapes_.find_dimension(name));
    if (dimensions.back() < 0)
      refuse(here, "there is no dimension '{}'{}", name,
             suggestion(name, names_of(graph_.dimensions)));
  }
  if (!dimensions.empty()) shapes_.require_dimensions(index, dimensions, here, who);
  if (!schema::Buffer::Type_IsValid(buffer.type())) refuse(here, "the type is unknown");
  if (buffer.type() != schema::Buffer::FROM_CODELET) {
    const bool integer = buffer.type() == schema::Buffer::INTEGER;
    shapes_.require_type(index, integer ? ElementType::integer : ElementType::real, here, who);
  }
  shapes_.require_unit(index, buffer.unit(), here, who);

  // What the includer has said stands.
  Buffer& result = graph_.buffers[index];
  const Buffer untouched{.name = ""};
  if (result.place.part == &file_.message()) result.place = here;
  if (buffer.may_be_absent() && (parent_ == nullptr || handed_up_.contains(buffer.name()))) {
    if (parent_ == nullptr && (!result.is_input || result.is_output))
      refuse(here, "'may_be_absent' is only for an input that is no output");
    result.may_be_absent = result.is_input;
  }
  if (Range& range = result.rule.range; buffer.has_above() && buffer.above() >= range.min)
    range = {buffer.above(), range.max, true};
  if (result.description.empty()) result.description = buffer.description();
  if (result.dataset.empty() && result.name == buffer.name()) result.dataset = buffer.dataset();
  if (!(buffer.double_tolerance() >= 0 && buffer.single_tolerance() >= 0))
    refuse(here, "a tolerance cannot be negative");
  if (buffer.has_double_tolerance() && result.double_tolerance == untouched.double_tolerance)
    result.double_tolerance = buffer.double_tolerance();
  if (buffer.has_single_tolerance() && result.single_tolerance == untouched.single_tolerance)
    result.single_tolerance = buffer.single_tolerance();
}

}  // namespace taskrun
