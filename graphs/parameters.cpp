#include "graphs/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "graphs/spectra.hpp"

namespace taskrun {
namespace {

using Given = std::map<int, InputFacts::Scalar>;

void take_assignments(const Graph& graph, const std::vector<std::string>& assignments,
                      Given& given) {
  for (const std::string& assignment : assignments) {
    const std::string origin = "--set " + assignment;
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw InputError("{}: write NAME=VALUE", origin);
    const std::vector<int> indices = parameters_named(graph, assignment.substr(0, equals), origin);
    try {
      for (const int index : indices) {
        const double value = parse_value(graph.parameters[index], assignment.substr(equals + 1));
        given.insert_or_assign(index, InputFacts::Scalar{value, origin});
      }
    } catch (const InputError& error) {
      throw InputError("{}: {}", origin, error.what());
    }
  }
}

std::string missing(const Graph& graph, const InputFacts& inputs, const std::string& dataset) {
  if (std::string reason = inputs.why_absent(dataset); !reason.empty()) return reason;
  std::vector<std::string> spare = inputs.dataset_names();
  for (const Buffer& buffer : graph.buffers) std::erase(spare, buffer.dataset);
  for (const Graph::Parameter& parameter : graph.parameters) std::erase(spare, parameter.dataset);
  // ECMWF's files hold many unused names that differ in a few letters.
  const std::string* const near = nearest(dataset, spare, dataset.size() > 4 ? 1 : 0);
  return fmt::format("{}: there is no dataset '{}'{}", inputs.name(), dataset,
                     near == nullptr ? "" : fmt::format("; is it '{}'?", *near));
}

std::optional<InputFacts::Scalar> stated_in(const InputFacts& inputs,
                                            const Graph::Parameter& parameter) {
  if (parameter.type == ValueType::grid) return inputs.grid(parameter.dataset);
  if (parameter.type != ValueType::truncation)
    return inputs.scalar(parameter.dataset, parameter.unit);
  const auto field = inputs.shape(parameter.dataset);
  if (!field) return std::nullopt;
  const std::int64_t reals = field->sizes.empty() ? 1 : field->sizes.back();
  return InputFacts::Scalar{static_cast<double>(truncation_of_field(reals, field->origin)),
                            field->origin};
}

void take_from_files(const Graph& graph, const InputFacts& inputs, Given& given) {
  for (int dimension = 0; dimension < std::ssize(graph.dimensions); ++dimension) {
    const auto parameter = graph.dimensions[dimension].size.bare_parameter();
    if (!parameter || !graph.parameters[*parameter].settable) continue;
    const auto size = size_in_files(graph, dimension, inputs);
    // Too few of what repeats are repeated up to the default.
    if (size && !(graph.dimensions[dimension].repeats &&
                  size->value < graph.parameters[*parameter].range.min))
      given.emplace(*parameter, *size);
  }

  std::set<const Codelet*> with_constants;
  for (int i = 0; i < std::ssize(graph.parameters); ++i) {
    const Graph::Parameter& parameter = graph.parameters[i];
    for (const int buffer : parameter.true_if_given)
      if (const auto found = inputs.shape(graph.buffers[buffer].dataset))
        given.emplace(i, InputFacts::Scalar{1, found->origin});
    if (parameter.dataset.empty() || given.contains(i)) continue;
    if (auto scalar = stated_in(inputs, parameter)) {
      given.emplace(i, *scalar);
      with_constants.insert(parameter.constant_of);
    }
  }
  for (int i = 0; i < std::ssize(graph.parameters); ++i) {
    const Graph::Parameter& parameter = graph.parameters[i];
    if (parameter.dataset.empty() || given.contains(i) || parameter.is_inferred()) continue;
    if (parameter.constant_of == nullptr || with_constants.contains(parameter.constant_of))
      throw InputError("{} (or give it with --set {}=VALUE)",
                       missing(graph, inputs, parameter.dataset), parameter.name);
  }
}

}  // namespace

std::vector<int> parameters_named(const Graph& graph, const std::string& name,
                                  const std::string& origin) {
  std::vector<int> found;
  std::vector<std::string> known;
  for (int i = 0; i < std::ssize(graph.parameters); ++i) {
    const Graph::Parameter& parameter = graph.parameters[i];
    if (!parameter.settable) continue;
    const bool has_alias = !parameter.dataset.empty() && !parameter.is_inferred();
    if (parameter.name == name || (has_alias && parameter.dataset == name)) found.push_back(i);
    known.push_back(parameter.name);
    if (has_alias && parameter.dataset != parameter.name) known.push_back(parameter.dataset);
  }
  if (!found.empty()) return found;
  throw InputError("{}: {} has no parameter '{}'{}", origin, graph.name, name,
                   suggestion(name, known));
}

std::vector<int> check_assignment(const Graph& graph, const std::string& name, double value) {
  std::vector<int> found = parameters_named(graph, name, "set");
  for (const int index : found) {
    const Graph::Parameter& parameter = graph.parameters[index];
    if (const std::string fault = violation(value, parameter.type, parameter.range); !fault.empty())
      throw InputError("{} is {}, but {}", name, value, fault);
  }
  return found;
}

double parse_value(const Graph::Parameter& parameter, std::string_view text) {
  if (parameter.type != ValueType::grid && parameter.type != ValueType::choice)
    return Expression::parse(text, {[](std::string_view name) -> int {
                               throw InputError("'{}' is no number", name);
                             }})
        .evaluate({});
  double number = -1;  // a host's job hands its grids and choices on as numbers
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr == end &&
      violation(number, parameter.type, parameter.range).empty())
    return number;
  return parameter.type == ValueType::grid ? Grid::named(text).number()
                                           : choice_named(text, parameter.choices);
}

std::string value_text(const Graph::Parameter& parameter, double value) {
  if (parameter.type == ValueType::grid) return Grid(value).name();
  return parameter.choices.empty() ? fmt::format("{}", value)
                                   : parameter.choices[static_cast<size_t>(value)];
}

int truncation_of_field(std::int64_t reals, const std::string& origin) {
  if (const std::optional<int> truncation = truncation_with(reals)) return *truncation;
  throw InputError("{}: a field has {} values, but one of spherical harmonics has (T + 1)(T + 2)",
                   origin, reals);
}

std::optional<InputFacts::Scalar> size_in_files(const Graph& graph, int dimension,
                                                const InputFacts& inputs) {
  if (const std::string& dataset = graph.dimensions[dimension].dataset; !dataset.empty())
    if (auto stated = inputs.scalar(dataset, "")) return stated;
  for (const Buffer& buffer : graph.buffers) {
    auto shape = buffer.is_input ? inputs.shape(buffer.dataset) : std::nullopt;
    if (shape && buffer.optional_axis() >= 0 && shape->sizes.size() + 1 == buffer.dimensions.size())
      shape->sizes.insert(shape->sizes.begin() + buffer.optional_axis(), 1);
    if (!shape || shape->sizes.size() != buffer.dimensions.size()) continue;
    const std::vector<int> order = buffer.file_dimensions();
    for (size_t axis = 0; axis < order.size(); ++axis)
      if (order[axis] == dimension)
        return InputFacts::Scalar{static_cast<double>(shape->sizes[axis]), shape->origin};
  }
  return std::nullopt;
}

std::string ParameterValues::origin_of(const Expression& expression) const {
  const auto parameter = expression.bare_parameter();
  if (!parameter || origins[*parameter].empty()) return "";
  return fmt::format(" (from {})", origins[*parameter]);
}

std::string violation(double value, ValueType type, const Range& range) {
  constexpr double largest_exact_integer = 0x1p53;
  if (!std::isfinite(value)) return "must be a finite number";
  if (type == ValueType::grid) return Grid::from_number(value) ? "" : "must be a grid, such as O96";
  if (type == ValueType::choice) return violation(value, ValueType::integer, range);
  if (type == ValueType::truncation)
    return violation(value, ValueType::integer,
                     {std::max(range.min, 0.0), std::min<double>(range.max, most_truncation)});
  if (range.min == range.max && value != range.min)
    return type == ValueType::boolean ? fmt::format("only {} is supported", range.min != 0)
                                      : fmt::format("only {} is supported", range.min);
  if (type == ValueType::boolean && value != 0 && value != 1) return "must be true or false";
  if (type == ValueType::integer && value != std::floor(value)) return "must be a whole number";
  if (type == ValueType::integer && std::abs(value) > largest_exact_integer) return "is too large";
  if (range.excludes_min && value <= range.min) return fmt::format("must be above {}", range.min);
  if (value < range.min) return fmt::format("must be at least {}", range.min);
  if (value > range.max) return fmt::format("must be at most {}", range.max);
  return "";
}

void require_datasets(const Graph& graph, const std::vector<Buffer>& buffers,
                      const InputFacts& inputs) {
  const std::vector<std::string> present = inputs.dataset_names();
  for (const Buffer& buffer : buffers) {
    if (!buffer.is_input || inputs.shape(buffer.dataset)) continue;
    // A slip in a name must not pass for a gap.
    if (!buffer.is_made_up || nearest(buffer.dataset, present, 0) != nullptr)
      throw InputError("{}", missing(graph, inputs, buffer.dataset));
  }
}

void require_some_dataset(const Graph& graph, const InputFacts& inputs) {
  std::vector<std::string> wanted;
  for (const Buffer& buffer : graph.buffers) {
    if (buffer.is_input && inputs.shape(buffer.dataset)) return;
    if (buffer.is_input) wanted.push_back(buffer.dataset);
  }
  throw InputError("{}: has none of the inputs of {}, which are {}", inputs.name(), graph.name,
                   fmt::join(wanted, ", "));
}

ParameterValues evaluate_parameters(const Graph& graph, const std::vector<std::string>& assignments,
                                    const InputFacts* inputs, Precision precision) {
  Given given;
  take_assignments(graph, assignments, given);
  if (inputs != nullptr) take_from_files(graph, *inputs, given);

  ParameterValues result;
  // For or_else: of later parameters, only those that somebody has set are known.
  const auto look_ahead = [&](int from, int last) {
    for (int i = from; i <= last; ++i) {
      const Graph::Parameter& later = graph.parameters[i];
      const auto found = given.find(i);
      const bool is_set = !later.settable && later.value.last_parameter() < from;
      result.values.push_back(found != given.end() ? found->second.value
                              : is_set             ? later.value.evaluate(result.values)
                                                   : NAN);
    }
  };
  for (int i = 0; i < std::ssize(graph.parameters); ++i) {
    const Graph::Parameter& parameter = graph.parameters[i];
    const auto found = given.find(i);
    const bool is_given = found != given.end();
    const Expression& usual = parameter.default_in(precision);
    look_ahead(i, usual.last_parameter());
    const double value = is_given ? found->second.value : usual.evaluate(result.values);
    result.values.resize(i);
    if (const std::string fault = violation(value, parameter.type, parameter.range); !fault.empty())
      throw InputError("{}: {} is {}, but {}",
                       is_given ? found->second.origin : parameter.place.text(), parameter.name,
                       value, fault);
    result.values.push_back(value);
    result.origins.push_back(is_given ? found->second.origin : "");
  }
  return result;
}

}  // namespace taskrun
