// What a user's codelet sees of <taskrun/columns.hpp> in an exported project. Its `info` must
// compile, but is no part of a kernel.
#pragma once

#include <string>
#include <vector>

#include "devices/patterns/columns_body.hpp"

namespace taskrun {

enum class Intent { read, write, read_write };

struct CodeletInfo {
  struct Port {
    std::string name;
    Intent intent;
    std::vector<std::string> dimensions{};
    std::string unit{};
    bool is_integer = false;
  };
  struct Parameter {
    std::string name;
    double default_value = 0;
  };

  std::string name;
  std::vector<Port> ports;
  std::vector<Parameter> parameters{};
  double flops = 0;
  std::string description{};
};

}  // namespace taskrun

#define TASKRUN_COLUMNS_CODELET(Body) static_assert(Body::fields > 0, "a body needs a field")
