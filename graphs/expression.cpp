#include "graphs/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "graphs/error.hpp"
#include "graphs/functions.hpp"

namespace taskrun {

class Expression::Parser {
 public:
  Parser(std::string_view text, const Names& names)
      : text_(text), rest_(text), names_(names), lookup_(&names.parameter) {}

  std::vector<Term> parse() && {
    comparison();
    if (!rest_.empty()) fail("an operator");
    return std::move(postfix_);
  }

 private:
  static constexpr int deepest = 100;

  [[noreturn]] void fail(std::string_view wanted) const {
    if (rest_.empty()) throw InputError("'{}' ends where {} should follow", text_, wanted);
    throw InputError("'{}' has '{}' where {} should stand", text_, rest_, wanted);
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
  }

  bool take(char symbol) {
    skip_spaces();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char symbol) {
    if (!take(symbol)) fail(fmt::format("'{}'", symbol));
  }

  // A choice is compared with one of its names.
  void comparison() {
    const size_t first = postfix_.size();
    sum();
    const bool differs = take('!');
    if (!differs && !take('=')) return;
    expect('=');
    const bool is_parameter = postfix_.size() == first + 1 && postfix_.back().op == Op::parameter;
    const auto choices = is_parameter && names_.choices
                             ? names_.choices(static_cast<int>(postfix_.back().operand))
                             : std::span<const std::string>();
    if (choices.empty()) {
      sum();
    } else {
      skip_spaces();
      postfix_.push_back({Op::number, static_cast<double>(choice_named(take_name(), choices))});
      skip_spaces();
    }
    postfix_.push_back({Op::equal});
    if (differs) postfix_.insert(postfix_.end(), {{Op::number, 0}, {Op::equal}});
  }

  void sum() {
    product();
    for (bool add = false; (add = take('+')) || take('-');) {
      product();
      postfix_.push_back({add ? Op::add : Op::subtract});
    }
  }

  void product() {
    factor();
    for (bool multiply = false; (multiply = take('*')) || take('/');) {
      factor();
      postfix_.push_back({multiply ? Op::multiply : Op::divide});
    }
  }

  void factor() {
    if (++depth_ > deepest) throw InputError("an expression nests deeper than {}", deepest);
    if (take('(')) {
      comparison();
      expect(')');
    } else if (take('-')) {
      factor();
      postfix_.insert(postfix_.end(), {{Op::number, -1}, {Op::multiply}});
    } else if (take('+')) {
      factor();
    } else if (const std::string_view name = take_name(); !name.empty()) {
      named(name);
    } else {
      double value = 0;
      const auto parsed = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
      if (parsed.ec != std::errc{}) fail("a number or a parameter");
      rest_.remove_prefix(parsed.ptr - rest_.data());
      postfix_.push_back({Op::number, value});
    }
    --depth_;
  }

  std::string_view take_name() {
    const auto* end = std::find_if(rest_.begin(), rest_.end(), [](unsigned char letter) {
      return std::isalnum(letter) == 0 && letter != '_';
    });
    if (end == rest_.begin() || std::isdigit(static_cast<unsigned char>(rest_[0])) != 0) return {};
    const std::string_view name(rest_.data(), end - rest_.begin());
    rest_.remove_prefix(name.size());
    return name;
  }

  void named(std::string_view name) {
    if (take('(')) {
      call(name);
    } else if (name == "true" || name == "True" || name == "TRUE") {
      postfix_.push_back({Op::number, 1});
    } else if (name == "false" || name == "False" || name == "FALSE") {
      postfix_.push_back({Op::number, 0});
    } else {
      postfix_.push_back({Op::parameter, static_cast<double>((*lookup_)(name))});
    }
  }

  void call(std::string_view name) {
    const std::span<const Function> known = functions();
    const auto found = std::ranges::find(known, name, &Function::name);
    if (found == known.end())
      throw InputError("there is no function '{}'{}", name, suggestion(name, names_of(known)));
    const Lookup* const usual = lookup_;
    if (name == "or_else" && names_.guess) lookup_ = &names_.guess;
    sum();
    lookup_ = usual;
    if (found->arguments == 2) {
      expect(',');
      sum();
    }
    expect(')');
    postfix_.push_back({Op::call, static_cast<double>(found - known.begin())});
  }

  std::string_view text_, rest_;
  const Names& names_;
  const Lookup* lookup_;
  std::vector<Term> postfix_;
  int depth_ = 0;
};

Expression Expression::parse(std::string_view text, const Names& names) {
  Expression expression;
  expression.postfix_ = Parser(text, names).parse();
  return expression;
}

Expression Expression::number(double value) {
  Expression expression;
  expression.postfix_ = {{Op::number, value}};
  return expression;
}

Expression Expression::parameter(int index) {
  Expression expression;
  expression.postfix_ = {{Op::parameter, static_cast<double>(index)}};
  return expression;
}

Expression Expression::plus(double value) const {
  Expression sum = *this;
  sum.postfix_.insert(sum.postfix_.end(), {{Op::number, value}, {Op::add}});
  return sum;
}

double Expression::evaluate(std::span<const double> parameters) const {
  std::vector<double> stack;
  const auto combine = [&stack](auto operation) {
    const double right = stack.back();
    stack.pop_back();
    stack.back() = operation(stack.back(), right);
  };
  for (const Term& term : postfix_) {
    switch (term.op) {
      case Op::number: stack.push_back(term.operand); break;
      case Op::parameter: stack.push_back(parameters[static_cast<size_t>(term.operand)]); break;
      case Op::add: combine(std::plus()); break;
      case Op::subtract: combine(std::minus()); break;
      case Op::multiply: combine(std::multiplies()); break;
      case Op::divide: combine(std::divides()); break;
      case Op::equal: combine([](double a, double b) { return a == b ? 1.0 : 0.0; }); break;
      case Op::call: {
        const Function& function = functions()[static_cast<size_t>(term.operand)];
        if (function.arguments == 1) stack.push_back(0);
        combine(function.evaluate);
      }
    }
  }
  return stack.back();
}

std::optional<int> Expression::bare_parameter() const {
  if (postfix_.size() != 1 || postfix_[0].op != Op::parameter) return std::nullopt;
  return static_cast<int>(postfix_[0].operand);
}

std::optional<Expression> Expression::argument_of(std::string_view function) const {
  if (postfix_.empty() || postfix_.back().op != Op::call ||
      functions()[static_cast<size_t>(postfix_.back().operand)].name != function)
    return std::nullopt;
  Expression argument = *this;
  argument.postfix_.pop_back();
  return argument;
}

int Expression::last_parameter() const {
  int last = -1;
  for (const Term& term : postfix_)
    if (term.op == Op::parameter) last = std::max(last, static_cast<int>(term.operand));
  return last;
}

int choice_named(std::string_view name, std::span<const std::string> choices) {
  const std::vector<std::string> known(choices.begin(), choices.end());
  const std::string* const found = nearest(name, known, 0);
  if (found == nullptr) throw InputError("'{}' is none of {}", name, fmt::join(known, ", "));
  return static_cast<int>(found - known.data());
}

}  // namespace taskrun
