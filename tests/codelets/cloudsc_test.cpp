// ECMWF's data and the independent reference are in tests/command. These are the invariances.
#include <cmath>
#include <map>

#include "codelets/cloudsc/bodies.hpp"
#include "codelets/cloudsc/signature.hpp"
#include "tests/support/scalar_columns.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using Fields = std::map<std::string, std::vector<double>>;

Graph cloudsc_graph() { return check_graph(GraphFile::open("cloudsc"), catalog()); }

Fields outputs_of(Ran& ran) {
  Fields fields;
  for (const Buffer& buffer : ran.job.problem.buffers)
    if (buffer.is_output) fields[buffer.name] = ran[buffer.name];
  return fields;
}

Fields outputs(JobOptions options, const std::vector<std::string>& assignments) {
  options.settings.assignments = assignments;
  Ran ran(cloudsc_graph(), options);
  return outputs_of(ran);
}

void expect_close(const Fields& found, const Fields& expected, double tolerance) {
  ASSERT_EQ(expected.size(), 21U);
  for (const auto& [name, values] : expected) {
    double difference = 0;
    double magnitude = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      difference += std::abs(found.at(name).at(i) - values[i]);
      magnitude += std::abs(values[i]);
    }
    EXPECT_LE(difference, tolerance * magnitude) << name;
  }
}

class Cloudsc : public EveryDevice {};
ON_EVERY_DEVICE(Cloudsc);

TEST_P(Cloudsc, BlocksTilesThreadsAndRepeatsChangeNoBit) {
  const Fields expected = outputs(options(), {"columns=1003", "levels=47"});
  JobOptions other = options();
  other.devices.threads = 1;
  other.planning = {{.block_width = 160, .tiles = 3}};
  expect_close(outputs(other, {"columns=1003", "levels=47", "steps=3"}), expected, 0);
}

TEST_P(Cloudsc, StreamingChangesNoBit) {
  JobOptions small = options();
  small.devices.gpu_bytes = 60'000'000;
  expect_close(outputs(small, {"columns=8001"}), outputs(options(), {"columns=8001"}), 0);
}

TEST_P(Cloudsc, TheStagesAgreeWithTheFusedVariant) {
  JobOptions staged = options();
  staged.planning.fuse = false;
  expect_close(outputs(staged, {"columns=2001"}), outputs(options(), {"columns=2001"}),
               is_double() ? 1e-12 : 1e-3);
}

TEST_P(Cloudsc, TheStandardCaseHasCloudsRainAndSnowAndClearSkies) {
  const Fields fields = outputs(options(), {});
  const std::int64_t columns = std::ssize(fields.at("PRAINFRAC_TOPRFZ"));
  const auto at_surface = [&](const std::string& name, double least) {
    const std::vector<double>& flux = fields.at(name);
    return std::count_if(flux.end() - columns, flux.end(),
                         [&](double value) { return value > least; });
  };
  EXPECT_GT(at_surface("PFPLSL", 1e-6), columns / 10);
  EXPECT_GT(at_surface("PFPLSN", 1e-6), columns / 10);
  EXPECT_LT(at_surface("PCOVPTOT", 0), columns);
  EXPECT_GT(at_surface("PRAINFRAC_TOPRFZ", 0), 0);
  EXPECT_EQ(at_surface("PFPLSL", 0.02), 0) << "72 mm in an hour would be a fault";
  for (const auto& [name, values] : fields)
    EXPECT_TRUE(std::all_of(values.begin(), values.end(), [](double x) {
      return std::isfinite(x);
    })) << name;
}

// Runs the scalar path on the inputs of a run, and compares their outputs.
template <class Real>
void expect_close_to_scalar_path(const std::string& device, double tolerance) {
  const Precision precision =
      sizeof(Real) == sizeof(double) ? Precision::float64 : Precision::float32;
  Ran ran(cloudsc_graph(),
          {.settings = {{"columns=777"}, precision}, .devices = {.names = {device}}});
  const Fields found = outputs_of(ran);
  const Problem& problem = ran.job.problem;
  const Task& fused = problem.tasks[problem.steps.at(0).index];
  ColumnSweep<cloudsc::Fused, Real> sweep{
      cloudsc::constants_from<Real>(fused.arguments), {}, {}, 137, 0, 0, 777};
  for (size_t port = 0; port < fused.buffers.size(); ++port) {
    const bool is_written = fused.codelet->port(port).access == Access::write;
    Execution& execution = ran.started.execution;
    const HostView view =
        is_written ? execution.overwrite(fused.buffers[port]) : execution.read(fused.buffers[port]);
    if (is_written) assign(view, std::vector<double>(view.layout.rows * view.layout.points, NAN));
    sweep.field[cloudsc::fused_signature().fields[port]] = view.data;
    sweep.block_width = static_cast<int>(view.layout.width);
  }
  sweep_one_by_one(sweep);
  expect_close(found, outputs_of(ran), tolerance);
}

TEST(CloudscOneByOne, AgreesWithTheSimdKernel) {
  expect_close_to_scalar_path<double>("cpu", 1e-11);
}

TEST(CloudscOneByOne, GivesTheBitsOfTheFpgaKernel) {
  expect_close_to_scalar_path<double>("fpga", 0);
  expect_close_to_scalar_path<float>("fpga", 0);
}

}  // namespace
}  // namespace taskrun::test
