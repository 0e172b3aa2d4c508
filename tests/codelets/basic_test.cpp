#include <cmath>

#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

class Basic : public EveryDevice {
 protected:
  // Runs the steps on x[i] = sin i and y[i] = cos i, over three rows, and gives one output.
  static std::vector<double> run(std::int64_t points, const std::string& steps,
                                 const std::string& output, const JobOptions& chosen = options()) {
    const PlannedJob job(
        graph_of(fmt::format(
            "dimensions {{ name: 'r' size: '3' }} dimensions {{ name: 'n' size: '{}' }}"
            "buffers {{ name: 'x' dimensions: ['r', 'n'] }} buffers {{ name: 'result' }}"
            "inputs: ['x', 'y'] outputs: '{}' {}"
            "standard_case {{ codelet: 'fill' bind: 'y=x' set: 'value=1e30' }}"
            "standard_case {{ codelet: 'copy' }}",
            points, output, steps)),
        catalog(), chosen);
    StartedJob started(job);
    started.execution.fill_standard_case();  // the padding stays huge
    assign(started.execution.overwrite(buffer_named(job.problem, "x")), wave(points, std::sin));
    if (const int y = buffer_named(job.problem, "y"); job.problem.buffers[y].is_input)
      assign(started.execution.overwrite(y), wave(points, std::cos));
    started.execution.run();
    return values_of(started.execution.read(buffer_named(job.problem, output)));
  }

  static std::vector<double> wave(std::int64_t points, double (*function)(double)) {
    std::vector<double> values(3 * points);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<float>(function(static_cast<double>(i)));
    return values;
  }

  static double rounding() { return is_double() ? 1e-15 : 3e-7; }
};
ON_EVERY_DEVICE(Basic);

TEST_P(Basic, FillAndCopySetEveryElement) {
  EXPECT_THAT(run(77, task("fill", "", "set: 'value=-2.5'"), "y"), testing::Each(-2.5));
  EXPECT_EQ(run(77, task("copy", ""), "y"), wave(77, std::sin));
}

TEST_P(Basic, AxpyFollowsItsFormula) {
  const std::vector<double> x = wave(1001, std::sin);
  const std::vector<double> y = wave(1001, std::cos);
  const std::vector<double> axpy = run(1001, task("axpy", "", "set: 'alpha=0.75'"), "y");
  for (size_t i = 0; i < x.size(); ++i) ASSERT_NEAR(axpy[i], y[i] + 0.75 * x[i], rounding());
}

TEST_P(Basic, SyntheticFollowsItsFormula) {
  if (options().devices.asks_for_fpga()) GTEST_SKIP() << "idle work has no FPGA kernel";
  const std::vector<double> x = wave(1001, std::sin);
  const std::vector<double> y = wave(1001, std::cos);
  const std::vector<double> synthetic =
      run(1001, task("synthetic", "x=x x=y", "set: ['value=1', 'flops=1e6', 'bytes=2e8']"), "y");
  for (size_t i = 0; i < x.size(); ++i)
    ASSERT_NEAR(synthetic[i], 1 + (x[i] + y[i]) / 2, rounding());
}

TEST_P(Basic, DotAndNormLeaveOutThePadding) {
  for (const std::int64_t points : {1, 31, 33, 70001}) {
    const std::vector<double> x = wave(points, std::sin);
    const std::vector<double> y = wave(points, std::cos);
    long double dot = 0;
    long double squares = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      dot += static_cast<long double>(x[i]) * y[i];
      squares += static_cast<long double>(x[i]) * x[i];
    }
    const auto norm = static_cast<double>(std::sqrt(squares));
    EXPECT_NEAR(run(points, task("dot", ""), "result").at(0), static_cast<double>(dot),
                rounding() * norm);
    EXPECT_NEAR(run(points, task("norm", ""), "result").at(0), norm, 4 * rounding() * norm);
  }
}

TEST_P(Basic, DotGivesTheSameBitsWhateverTheDeviceThreadsAndTiles) {
  JobOptions serial = options();
  serial.devices = {.names = {"cpu"}, .threads = 1};
  serial.planning.block_width = 64;
  JobOptions tiled = options();
  tiled.planning = {{.block_width = 64, .tiles = 7}};
  EXPECT_EQ(run(200003, task("dot", ""), "result", tiled),
            run(200003, task("dot", ""), "result", serial));
}

}  // namespace
}  // namespace taskrun::test
