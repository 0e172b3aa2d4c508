#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// The faulty text starts on line 2.
void expect_refusal(const std::string& text, const std::string& cause) {
  const std::string start =
      "parameters { name: 'steps' type: INTEGER default: '2' min: 1 } " + vectors(8, "alpha beta");
  EXPECT_THAT(message_of<InputError>([&] { problem_of(start + text); }),
              AllOf(StartsWith("test.txtpb"), HasSubstr(cause)))
      << text;
}

std::string fill(const std::string& buffer) { return task("fill", "y=" + buffer); }

std::string loop(const std::string& head, const std::string& body) {
  return "steps { loop { " + head + " " + body + " } }";
}

TEST(Check, SuggestsTheNearestName) {
  expect_refusal(task("axyp", ""),
                 ":2: steps[0].task: there is no codelet 'axyp'; did you mean 'axpy'?");
  expect_refusal(fill("alhpa"), "there is no buffer 'alhpa'; did you mean 'alpha'?");
  expect_refusal(task("norm", "reslt=alpha"), "norm has no port 'reslt'; did you mean 'result'?");
  expect_refusal(task("fill", "y=beta", "set: 'Value=1'"),
                 "no parameter 'Value'; did you mean 'value'?");
  expect_refusal(loop("count: 'step'", fill("beta")),
                 "count: there is no parameter 'step'; did you mean 'steps'?");
  expect_refusal(task("fill", "y=beta", "device: 'cdua'"),
                 "no device 'cdua'; did you mean 'cuda'?");
  expect_refusal("buffers { name: 'z' dimensions: 'N' }" + fill("z"),
                 "no dimension 'N'; did you mean 'n'?");
}

TEST(Check, RefusesMalformedDeclarationsAndSteps) {
  expect_refusal("", "there are no steps");
  expect_refusal("steps {}", "a step is a task, a loop or an include");
  expect_refusal("buffers { name: 'beta' }" + fill("beta"), "'beta' is declared twice");
  expect_refusal("buffers { name: 'a b' }" + fill("beta"), "'a b' is no name");
  expect_refusal(task("fill", ""), "port 'y' of fill is not bound");
  expect_refusal(task("fill", "beta"), "'beta' should have the form name=value");
  expect_refusal(task("fill", "y=alpha y=beta"), "port 'y' is bound twice");
  expect_refusal(fill("beta") + task("near", "x=beta y=beta"), "near writes buffer 'beta'");
  expect_refusal(loop("", fill("beta")), "'count' is missing");
  expect_refusal(loop("count: '2' rotate { buffers: ['beta', 'beta'] }", fill("beta")),
                 "'beta' rotates twice");
}

TEST(Check, RefusesWrongShapesTypesAndUnits) {
  const std::string other =
      "dimensions { name: 'm' size: '8' } buffers { name: 'z' dimensions: 'm' }";
  expect_refusal(other + fill("beta") + task("copy", "x=beta y=z"),
                 "buffer 'z' is [m], but copy with 'beta' needs [n]");
  expect_refusal(fill("beta") + task("norm", "x=beta result=alpha"),
                 "'alpha' is [n], but port 'result' of norm needs a scalar");
  expect_refusal("buffers { name: 'z' type: INTEGER }" + fill("z"),
                 "'z' has type INTEGER, but port 'y' of fill needs REAL");
  expect_refusal("buffers { name: 'p' unit: 'Pa' } buffers { name: 'h' unit: 'hPa' }" + fill("p") +
                     task("copy", "x=p y=h"),
                 "buffer 'h' has the unit 'hPa', but copy with 'p' needs 'Pa'");
  expect_refusal(
      other + loop("count: '2' rotate { buffers: ['beta', 'z'] }", fill("beta") + fill("z")),
      "rotating with 'beta' needs [n]");
  expect_refusal(loop("count: '2' until { buffer: 'beta' below: '1' }", fill("beta")),
                 "'until' needs a scalar");
}

TEST(Check, RefusesNumbersOutOfRange) {
  expect_refusal(loop("count: 'steps / 4'", fill("beta")),
                 "the count is 0.5, but must be a whole number");
  expect_refusal(task("synthetic", "y=beta", "set: 'flops=-1'"),
                 "flops is -1, but must be at least 0");
  expect_refusal(task("fill", "y=beta", "set: 'value=1/0'"), "must be a finite number");
  expect_refusal("dimensions { name: 'm' size: '0' }" + fill("beta"),
                 "the size of m is 0, but must be at least 1");
  expect_refusal(
      "dimensions { name: 'm' size: '1e15' } buffers { name: 'z' dimensions: ['m', 'n'] }" +
          fill("z"),
      "which no memory holds");
}

TEST(Check, RefusesAReadBeforeAnyWrite) {
  const std::string unwritten = "copy reads buffer 'alpha' before anything has written it";
  const std::string copy = task("copy", "x=alpha y=beta");
  expect_refusal(copy + fill("alpha"), unwritten);
  expect_refusal(loop("count: '0'", fill("alpha")) + copy, unwritten);
  // An odd number of swaps leaves the contents under the other name.
  const std::string swap = "rotate { buffers: ['alpha', 'beta'] } ";
  const std::string elsewhere = "buffers { name: 'z' }";
  expect_refusal(elsewhere + fill("alpha") + loop(swap + "count: '1000001'", fill("z")) + copy,
                 unwritten);
  EXPECT_NO_THROW(problem_of(vectors(8, "alpha beta") + elsewhere + fill("alpha") +
                             loop(swap + "count: '1000000'", fill("z")) + copy));
  expect_refusal(elsewhere + fill("alpha") +
                     loop(swap + "count: '2' until { buffer: 'z' below: '1' }", fill("z")) + copy,
                 unwritten);
  expect_refusal("outputs: 'alpha'" + fill("beta"), "nothing writes the output 'alpha'");
  expect_refusal(
      elsewhere + fill("z") + loop("count: '2' until { buffer: 'z' below: '1' }", fill("beta")),
      "the loop waits for 'z', which none of its tasks writes");
}

TEST(Check, FollowsUnitsWhateverTheOrderOfTasks) {
  expect_refusal("buffers { name: 'm' unit: 'm' } buffers { name: 'k' unit: 'K' }" +
                     task("copy", "x=alpha y=beta") + task("copy", "x=m y=alpha") +
                     task("copy", "x=beta y=k"),
                 "'k' has the unit 'K'");
}

TEST(Check, RefusesOutputsThatCouldNotBeWritten) {
  expect_refusal("buffers { name: 'z' dataset: 'g/z' } outputs: 'z'" + fill("z"),
                 "cannot name a dataset 'g/z'");
  expect_refusal("buffers { name: 'z' dataset: 'beta' } outputs: ['z', 'beta']" + fill("z"),
                 "two datasets named 'beta'");
  expect_refusal("outputs: 'btea'" + fill("beta"), "the output 'btea'; did you mean 'beta'?");
}

TEST(Check, TakesDeeplyNestedRotations) {
  std::string nest = fill("alpha");
  for (int depth = 0; depth < 40; ++depth)
    nest = loop("count: '3' rotate { buffers: ['alpha', 'beta'] }", nest);
  EXPECT_EQ(problem_of(vectors(8, "alpha beta") + nest).loops.size(), 40U);
}

TEST(Check, InfersShapesAndUnitsAndKnowsTheirSpellings) {
  const Problem problem =
      problem_of(vectors(8, "") +
                 "buffers { name: 'a' } buffers { name: 'b' dimensions: 'n' unit: 'kg/kg' }"
                 "buffers { name: 'c' unit: 'kg kg-1' }" +
                 fill("a") + task("copy", "x=a y=b") + task("copy", "x=b y=c"));
  EXPECT_EQ(problem.extent(buffer_named(problem, "a")).points, 8);
  EXPECT_EQ(problem.extent(buffer_named(problem, "c")).points, 8);
  EXPECT_EQ(problem.buffers[buffer_named(problem, "a")].unit, "kg/kg");
}

TEST(Check, AnArgumentComesFromTheTaskThenTheGraphThenTheCodelet) {
  const std::string steps = vectors(8, "y") + task("fill", "", "set: 'value=3'") + fill("y");
  const std::string parameter = "parameters { name: 'value' default: '5' }";
  EXPECT_EQ(problem_of(parameter + steps).tasks[0].arguments[0], 3);
  EXPECT_EQ(problem_of(parameter + steps).tasks[1].arguments[0], 5);
  EXPECT_EQ(problem_of(parameter + steps, {"value=2*4"}).tasks[1].arguments[0], 8);
  EXPECT_EQ(problem_of(steps).tasks[1].arguments[0], 0);
}

}  // namespace
}  // namespace taskrun::test
