// Gives each parameter of a graph its value: from --set, else from the input files, else its
// default.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graphs/graph.hpp"

namespace taskrun {

// What the input files say, without their arrays.
class InputFacts {
 public:
  struct Scalar {
    double value;
    std::string origin;  // file and dataset
  };
  struct Shape {
    std::vector<std::int64_t> sizes;
    std::string origin;
  };

  virtual ~InputFacts() = default;
  // Refuses another unit than this one, unless it is empty.
  [[nodiscard]] virtual std::optional<Scalar> scalar(const std::string& dataset,
                                                     const std::string& unit) const = 0;
  [[nodiscard]] virtual std::optional<Shape> shape(const std::string& dataset) const = 0;
  // The number of the grid whose row lengths the dataset holds.
  [[nodiscard]] virtual std::optional<Scalar> grid(const std::string& dataset) const = 0;
  // Empty if there is nothing to say but that.
  [[nodiscard]] virtual std::string why_absent(const std::string& dataset) const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::vector<std::string> dataset_names() const = 0;
};

struct ParameterValues {
  std::vector<double> values;
  std::vector<std::string> origins;  // empty for a default

  // Such as " (from input.h5: KLEV)", if the expression is one parameter that somebody set.
  [[nodiscard]] std::string origin_of(const Expression& expression) const;
};

// The settable ones: a dataset's name means every parameter that reads it, as it would in a file.
// Both throw InputError.
std::vector<int> parameters_named(const Graph& graph, const std::string& name,
                                  const std::string& origin);
std::vector<int> check_assignment(const Graph& graph, const std::string& name, double value);
// As --set takes it. Throws InputError, without a place.
double parse_value(const Graph::Parameter& parameter, std::string_view text);
std::string value_text(const Graph::Parameter& parameter, double value);
// Of a spectral field with so many reals. Throws InputError, which starts with `origin`.
int truncation_of_field(std::int64_t reals, const std::string& origin);

std::optional<InputFacts::Scalar> size_in_files(const Graph& graph, int dimension,
                                                const InputFacts& inputs);

// Each assignment is "name=value". `inputs` is null when there are no files.
ParameterValues evaluate_parameters(const Graph& graph, const std::vector<std::string>& assignments,
                                    const InputFacts* inputs,
                                    Precision precision = Precision::float64);

// Refuses files that lack one of the inputs among `buffers`.
void require_datasets(const Graph& graph, const std::vector<Buffer>& buffers,
                      const InputFacts& inputs);
void require_some_dataset(const Graph& graph, const InputFacts& inputs);

// What is wrong with a value, such as "must be at least 1", or nothing.
std::string violation(double value, ValueType type, const Range& range);

}  // namespace taskrun
