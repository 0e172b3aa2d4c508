#include "graphs/cadence.hpp"

#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The iteration that each one is like.
void unroll(const std::vector<Stretch>& stretches, std::vector<std::int64_t>& models) {
  for (const Stretch& stretch : stretches) {
    for (std::int64_t pass = 0; pass < stretch.count; ++pass) {
      if (stretch.inner.empty()) models.push_back(stretch.first);
      unroll(stretch.inner, models);
    }
  }
}

TEST(Cadence, EveryIterationIsLikeItsModel) {
  for (int trial = 0; trial < 3000; ++trial) {
    const std::int64_t count = trial % 101;
    const std::vector<Cadence> cadences{
        {1 + trial % 7}, {1 + trial % 11, trial % 11}, {1 + trial % 13}};
    const auto singles = trial % 2 == 0 && count > 9 ? std::vector<std::int64_t>{0, 4, 5, count - 1}
                                                     : std::vector<std::int64_t>{};
    std::vector<std::int64_t> models;
    unroll(stretches_of(count, cadences, singles).value(), models);
    ASSERT_EQ(std::ssize(models), count);
    for (std::int64_t iteration = 0; iteration < count; ++iteration) {
      for (const Cadence& cadence : cadences)
        ASSERT_EQ(cadence.strikes(models[iteration]), cadence.strikes(iteration));
      for (const std::int64_t single : singles)
        ASSERT_EQ(models[iteration] == single, iteration == single);
    }
  }
}

std::string now_and_then(const std::string& count, const std::string& every,
                         const std::string& rest = "") {
  return vectors(4, "x y") + "inputs: ['x', 'y'] outputs: ['x', 'y'] steps { loop { count: '" +
         count + "'" + rest + task("axpy", "x=x y=y") + "steps { every: '" + every +
         "' task { codelet: 'copy' bind: ['x=y', 'y=x'] } } } }";
}

TEST(Cadence, AMillionMillionStepsStayAFewTasks) {
  const Problem problem = problem_of(now_and_then("1000000000003", "8"));
  std::map<std::string, double> runs;
  problem.for_each_task(problem.steps, [&](int task, double times) {
    runs[problem.tasks[task].codelet->name] += times;
  });
  EXPECT_THAT(runs, ElementsAre(std::pair("axpy", 1e12 + 3), std::pair("copy", 1.25e11 + 1)));
  EXPECT_LE(problem.tasks.size(), 6U);
}

TEST(Cadence, IsRefusedWhereItMeansNothing) {
  const auto fault = [](const std::string& text) {
    return message_of<InputError>([&] { problem_of(text); });
  };
  EXPECT_THAT(fault(now_and_then("9", "0")), HasSubstr("'every' is 0, but must be at least 1"));
  EXPECT_THAT(fault(now_and_then("9", "2", "until { buffer: 'x' below: '1' }")),
              HasSubstr("cannot have steps with 'every'"));
  EXPECT_THAT(fault("outputs: 'y' steps { every: '2' task { codelet: 'fill' } }"),
              HasSubstr("only for the steps of a loop"));
}

}  // namespace
}  // namespace taskrun::test
