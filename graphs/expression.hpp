#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace taskrun {

// Arithmetic over a graph's parameters, which it knows by index.
class Expression {
 public:
  // Gives a parameter's index, or throws InputError.
  using Lookup = std::function<int(std::string_view name)>;

  // Throws InputError, without a place. `guess` serves the first argument of or_else.
  static Expression parse(std::string_view text, const Lookup& lookup, const Lookup& guess = {});
  static Expression number(double value);
  static Expression parameter(int index);

  [[nodiscard]] Expression plus(double value) const;
  [[nodiscard]] double evaluate(std::span<const double> parameters) const;
  [[nodiscard]] std::optional<int> bare_parameter() const;
  // If the whole expression is a call of this function of one argument.
  [[nodiscard]] std::optional<Expression> argument_of(std::string_view function) const;
  // -1 without any.
  [[nodiscard]] int last_parameter() const;

 private:
  class Parser;
  enum class Op { number, parameter, add, subtract, multiply, divide, call };
  struct Term {
    Op op;
    double operand = 0;
  };
  std::vector<Term> postfix_;
};

}  // namespace taskrun
