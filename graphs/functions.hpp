// The functions of expressions.
#pragma once

#include <span>
#include <string_view>

namespace taskrun {

struct Function {
  std::string_view name;
  int arguments;                       // one or two
  double (*evaluate)(double, double);  // NaN for arguments that it does not take
};

std::span<const Function> functions();

}  // namespace taskrun
