#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace taskrun {

// Arithmetic over a graph's parameters, which it knows by index.
class Expression {
 public:
  // Gives a parameter's index, or throws InputError.
  using Lookup = std::function<int(std::string_view name)>;
  struct Names {
    Lookup parameter;
    Lookup guess{};  // serves the first argument of or_else
    // Of a parameter that is a choice, and else empty.
    std::function<std::span<const std::string>(int parameter)> choices{};
  };

  // Throws InputError, without a place.
  static Expression parse(std::string_view text, const Names& names);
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
  enum class Op { number, parameter, add, subtract, multiply, divide, equal, call };
  struct Term {
    Op op;
    double operand = 0;
  };
  std::vector<Term> postfix_;
};

// The place of a name, in any letter case, among the choices. Throws InputError, without a place.
int choice_named(std::string_view name, std::span<const std::string> choices);

}  // namespace taskrun
