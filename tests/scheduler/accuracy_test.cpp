// `guess` has variants with errors of 1e-4 and 1e-2, each faster than the last.
#include "scheduler/explain.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

// The stated error of each task, in order.
std::vector<double> errors_in(const Decision& decision) {
  std::vector<double> errors;
  const Problem& problem = decision.problem;
  const DeviceInfo& cpu = decision.platform.devices[0];
  problem.for_each_task(problem.steps, [&](int task, double) {
    errors.push_back(
        error_of(problem.tasks[task], decision.plan.placement.variant(problem, task, 0, cpu), cpu));
  });
  return errors;
}

Decision planned(const std::string& steps, std::optional<double> tolerance,
                 const std::string& name = "taskrun") {
  return decided(problem_of(vectors(1 << 16, "a b c") +
                            "inputs: ['a', 'b', 'c'] outputs: ['a', 'b', 'c']" + steps),
                 shipped("broadwell"), {.policy = policy(name), .tolerance = tolerance});
}

std::string guess(const std::string& from, const std::string& to, const std::string& rest = "") {
  return task("guess-from", "x=" + from + " y=" + to, rest);
}

TEST(Accuracy, ErrorsAddUpAlongAPathButNotSideBySide) {
  for (const char* const name : {"taskrun", "heft", "energy-greedy", "exact"}) {
    const Decision chain = planned(guess("a", "b") + guess("b", "c"), 0.015, name);
    EXPECT_THAT(errors_in(chain), UnorderedElementsAre(1e-2, 1e-4)) << name;
    EXPECT_DOUBLE_EQ(chain.stated_error, 0.0101);
    EXPECT_THAT(errors_in(planned(guess("a", "b") + guess("a", "c"), 0.015, name)),
                ElementsAre(1e-2, 1e-2));
    EXPECT_THAT(errors_in(planned(guess("a", "b") + guess("b", "c"), 0.02, name)),
                ElementsAre(1e-2, 1e-2));
  }
}

TEST(Accuracy, TheExplanationNamesThePath) {
  const Decision chain = planned(guess("a", "b") + guess("b", "c"), 0.015);
  std::string notes;
  for (const Explanation& line : explain(chain, chain.platform).tasks) notes += line.note;
  EXPECT_THAT(notes,
              HasSubstr("0.01, with the others along its paths, is above the tolerance of 0.015"));
}

TEST(Accuracy, ATasksOwnToleranceCountsWhatItInherits) {
  const std::string loose = "tolerance: 0.01";
  EXPECT_EQ(planned(guess("a", "b", loose) + guess("b", "c"), {}).stated_error, 0.01);
  EXPECT_LE(planned(guess("a", "b", loose) + guess("b", "c", loose), {}).stated_error, 0.01);
}

TEST(Accuracy, ALoopAddsUpOnlyWhatItFeedsBack) {
  const auto loop = [](int count, const std::string& body) {
    return fmt::format("steps {{ loop {{ count: '{}' {} }} }}", count, body);
  };
  EXPECT_EQ(planned(loop(1'000'000, guess("a", "b")), 0.01).stated_error, 0.01);
  const std::string feedback = guess("a", "b") + task("copy", "x=b y=a");
  for (const int count : {7, 120, 121, 999})
    EXPECT_NEAR(planned(loop(count, feedback), 0.1).stated_error,
                count * (count == 7 ? 1e-2 : 1e-4), 1e-12);
  EXPECT_EQ(planned(loop(1001, feedback), 0.1).stated_error, 0);
  EXPECT_NEAR(planned(loop(30, loop(200, feedback)), 1).stated_error, 0.6, 1e-9);
  EXPECT_NEAR(
      planned(loop(500, guess("a", "b") + "rotate { buffers: ['a', 'b'] }"), 0.1).stated_error,
      0.05, 1e-12);
}

}  // namespace
}  // namespace taskrun::test
