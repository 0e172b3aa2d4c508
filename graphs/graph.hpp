// A checked graph: every name is resolved, includes are spliced in, and every buffer has its
// shape, type and unit. Sizes are still expressions; problem.hpp gives them numbers.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphs/codelet.hpp"
#include "graphs/error.hpp"
#include "graphs/expression.hpp"
#include "graphs/graph_file.hpp"

namespace taskrun {

struct Buffer {
  std::string name;
  std::string dataset{};  // its name in files
  std::string description{};
  std::string unit{};
  std::vector<int> dimensions{};  // the last is the split dimension
  ElementType type = ElementType::real;
  Rule rule{};
  bool is_input = false;
  bool is_output = false;
  int output_rank = 0;         // its place in the list of outputs
  bool may_be_absent = false;  // an input that files need not have
  bool is_absent = false;      // in a problem: it has no storage, and its ports get null
  bool is_unread = false;      // in a problem: no output depends on what tasks write to it
  bool is_private = false;     // to one task, whose port no buffer was bound to
  bool is_scratch = false;
  bool points_first = false;   // files have its last dimension first
  bool is_fields = false;      // so have memory and a host's arrays: each field is a block
  bool is_made_up = false;     // in a problem: an input that the standard case fills
  int omitted_axis = -1;       // in a file's order; at a size of 1, files and hosts do without it
  bool one_per_block = false;  // partial sums: an element for each block, not each point
  double double_tolerance = 1e-11;
  double single_tolerance = 1e-3;
  Place place{};
  // Both in a hosted problem. The lender, "host" or a device, has the memory of the host's array.
  std::string lender{};
  bool is_resident = false;
  // Among ranks, what each holds beside its own points: so many on either side, or all.
  int ghosts = 0;
  bool ghosts_wrap = false;
  bool is_gathered = false;

  // -1 for a scalar.
  [[nodiscard]] int split_dimension() const { return dimensions.empty() ? -1 : dimensions.back(); }
  // That a file or a host's array may lack, or -1. One field needs no dimension.
  [[nodiscard]] int optional_axis() const { return std::max(omitted_axis, is_fields ? 0 : -1); }
  [[nodiscard]] std::vector<int> file_dimensions() const {
    std::vector<int> order = dimensions;
    if (points_first) std::rotate(order.begin(), order.end() - 1, order.end());
    return order;
  }
};

// An index into the tasks or the loops of a graph or problem.
struct Step {
  enum class Kind { task, loop };
  Kind kind;
  int index;

  [[nodiscard]] bool is_loop() const { return kind == Kind::loop; }
  bool operator==(const Step&) const = default;
};

// What a loop says if it does not end: texts, each before a parameter's or a buffer's values.
struct Complaint {
  struct Part {
    std::string text;
    int parameter = -1;  // only in a graph
    int buffer = -1;
  };
  std::vector<Part> parts{};
  bool blames_input = false;
  std::vector<int> unshown{};  // other buffers that it needs
};

struct Graph {
  struct Parameter {
    std::string name;
    ValueType type = ValueType::real;
    Expression value{};
    std::string default_text{};
    Range range{};
    std::string help{};
    std::string dataset{};
    std::string unit{};
    bool settable = true;  // false where an include has set it
    const Codelet* constant_of = nullptr;
    Place place{};
    std::vector<std::string> choices{};
    std::vector<int> true_if_given{};  // buffers
    std::optional<Expression> single_value{};

    [[nodiscard]] const Expression& default_in(Precision precision) const {
      return single_value && precision == Precision::float32 ? *single_value : value;
    }

    // Its dataset is an array that tells it, and that files need not have.
    [[nodiscard]] bool is_inferred() const {
      return type == ValueType::grid || type == ValueType::truncation;
    }
  };

  struct Dimension {
    std::string name;
    Expression size{};
    bool repeats = false;
    std::string dataset{};
    Place place{};
    bool first_in_files = false;
    bool counts_fields = false;
    bool omitted_if_one = false;
    int ends_at = -1;  // a buffer
  };

  // A size that a codelet or an included graph needs a dimension to have.
  struct SizeRule {
    int dimension;
    Expression size;
    Place place;
  };

  struct Task {
    const Codelet* codelet = nullptr;
    std::vector<int> buffers{};           // in the order of the ports
    std::vector<Expression> arguments{};  // in the order of the parameters
    std::string device{};
    double tolerance = 0;
    Place place{};
  };

  struct Loop {
    Expression count{};
    int until = -1;  // a buffer
    Expression below{};
    std::optional<Expression> expected{};
    Complaint complaint{};
    bool is_condition = false;  // a step's `when`: it runs once if the count is not 0
    std::vector<std::vector<int>> rotations{};
    std::vector<Step> steps{};
    std::map<size_t, std::pair<Expression, Place>> every{};  // by step, for those that have it
    Place place{};
  };

  std::string name;
  std::string description;
  std::vector<Parameter> parameters;  // each depends on earlier ones, but for or_else
  std::vector<Dimension> dimensions;
  std::vector<SizeRule> size_rules;
  std::vector<Buffer> buffers;
  std::vector<Task> tasks;
  std::vector<Loop> loops;
  std::vector<Step> steps;
  std::vector<Step> standard_case;
  bool standard_case_fills_gaps = false;
  std::vector<std::shared_ptr<const GraphFile>> files;  // the first is the graph's own

  // Such as "[level, column]".
  [[nodiscard]] std::string shape_text(const std::vector<int>& shape) const;
  // Throws InputError, which starts with `context` and suggests the nearest name.
  [[nodiscard]] int buffer_named(const std::string& wanted, std::string_view context = "") const;
};

// Throws InputError at the first fault.
Graph check_graph(std::shared_ptr<const GraphFile> file, const Catalog& catalog);

}  // namespace taskrun
