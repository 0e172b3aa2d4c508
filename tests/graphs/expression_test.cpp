#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

double evaluate(const std::string& text) {
  const auto only_n = [](std::string_view name) {
    if (name != "n") throw InputError("no {}", name);
    return 0;
  };
  return Expression::parse(text, {only_n}).evaluate(std::vector{7.0});
}

TEST(Expression, FollowsTheUsualRules) {
  EXPECT_EQ(evaluate("1 + 2 * 3 - 4 / 8"), 6.5);
  EXPECT_EQ(evaluate("10 - 4 - 3"), 3);
  EXPECT_EQ(evaluate(" -(n+1)*-.5e1 "), 40);
  EXPECT_EQ(evaluate("max(2, floor(n / 2)) + min(n, true)"), 4);
}

TEST(Expression, SaysWhereItIsMalformed) {
  const auto fault = [](const std::string& text) {
    return message_of<InputError>([&] { evaluate(text); });
  };
  EXPECT_EQ(fault("1,5"), "'1,5' has ',5' where an operator should stand");
  EXPECT_EQ(fault("(n"), "'(n' ends where ')' should follow");
  EXPECT_EQ(fault("2 *"), "'2 *' ends where a number or a parameter should follow");
  EXPECT_EQ(fault("flor(2)"), "there is no function 'flor'; did you mean 'floor'?");
  EXPECT_EQ(fault("m"), "no m");
  EXPECT_EQ(fault(std::string(100000, '(')), "an expression nests deeper than 100");
}

}  // namespace
}  // namespace taskrun::test
