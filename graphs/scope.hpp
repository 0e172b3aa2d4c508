// The names that one graph file can use, and the reading of its declarations.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "graphs/graph.hpp"
#include "graphs/shapes.hpp"
#include "taskrun/graph.pb.h"

namespace taskrun {

class Scope {
 public:
  using Indices = std::unordered_map<std::string, int>;

  // The graph's own file.
  Scope(Graph& graph, Shapes& shapes, const GraphFile& file);
  // A file that `parent` includes. Its own parameters and buffers get `prefix` before their names.
  Scope(Scope& parent, const schema::Include& include, const GraphFile& file, std::string prefix,
        const Catalog& catalog);

  [[nodiscard]] const GraphFile& file() const { return file_; }
  [[nodiscard]] const Scope* parent() const { return parent_; }
  [[nodiscard]] Place place(const google::protobuf::Message& part) const { return {&file_, &part}; }
  [[nodiscard]] const Indices& parameters() const { return parameters_; }
  [[nodiscard]] const Indices& buffers() const { return buffers_; }

  // What this file, or one that includes it, makes of a codelet's constant.
  [[nodiscard]] std::optional<Expression> constant(const std::string& name) const;

  // Both refuse an unknown name.
  [[nodiscard]] int buffer(const std::string& name, const Place& place) const;
  [[nodiscard]] Expression expression(std::string_view text, const Place& place,
                                      std::string_view field, ValueType type = ValueType::real,
                                      std::span<const std::string> choices = {}) const;
  // Of a text with {names}.
  [[nodiscard]] std::vector<Complaint::Part> parts_of(std::string_view text,
                                                      const Place& place) const;

 private:
  [[nodiscard]] int parameter(std::string_view name) const;
  [[nodiscard]] int any_parameter(std::string_view name) const;
  void declare_all();
  void take_from_include(const schema::Include& include, const Catalog& catalog);
  void share_dimensions();
  void refer_to_buffers();
  void declare(const schema::Parameter& parameter);
  void declare(const schema::Dimension& dimension);
  void declare(const schema::Buffer& buffer);
  int find_or_add_buffer(const std::string& name, const Place& place);
  void declare_port(const std::string& name, bool is_input);

  Graph& graph_;
  Shapes& shapes_;
  const GraphFile& file_;
  Scope* parent_ = nullptr;
  std::string prefix_;
  Place include_place_;
  Indices parameters_, buffers_;
  std::set<std::string> handed_up_;  // inputs that the includer lacked
  std::unordered_map<std::string, Expression> set_by_include_;
};

// Splits "name=value", and trims both.
std::pair<std::string, std::string> split_assignment(const std::string& text, const Place& place);

}  // namespace taskrun
