// Codelets of a user's own, as functions. docs/codelets.md is the guide.
#pragma once

#include <functional>
#include <span>

#include "taskrun/taskrun.hpp"

namespace taskrun {

struct CodeletInfo {
  struct Port {
    std::string name;  // it binds to the buffer of this name, unless the task says otherwise
    Intent intent;     // `write` promises to set every element
    std::vector<std::string> dimensions = {"level", "column"};  // none: a scalar
    std::string unit{};
    bool is_integer = false;
  };
  struct Parameter {
    std::string name;
    std::optional<double> default_value{};
  };

  std::string name;
  std::vector<Port> ports;
  std::vector<Parameter> parameters{};
  double flops = 0;  // for each element of the first port; it guides the planner
  std::string description{};
};

// One call's share of a task: `blocks` blocks, each [row][nproma] in every port.
struct Block {
  std::span<void* const> data;         // by port
  std::span<const std::int64_t> rows;  // by port: the product of all dimensions but the last
  std::span<const double> parameters;
  std::int64_t nproma;
  std::int64_t first_column;
  std::int64_t columns;  // those after them are padding, and must not be touched
  std::int64_t blocks;   // 1 on a CPU
  bool is_double;        // else reals are float
  void* stream;          // on a GPU

  template <class Element>
  [[nodiscard]] Element* port(size_t index) const {
    return static_cast<Element*>(data[index]);
  }
};

struct Callbacks {
  // Called for each block, on any thread. It may throw.
  std::function<void(const Block&)> cpu{};
  // Puts kernels into the block's stream. They are recorded once, and replayed in each run.
  std::function<void(const Block&)> cuda{};
  std::optional<Array::Type> real{};  // if they know only one precision
  bool is_thread_safe = false;        // `cpu` may get several blocks at once
};

// For graphs that are loaded from now on. It replaces a user's earlier codelet of that name.
void add_codelet(const CodeletInfo& info, const Callbacks& callbacks);

}  // namespace taskrun
