// Plans of graphs whose blocks are whole fields.
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

Problem spectral(const std::vector<std::string>& assignments) {
  return make_problem(check_graph(GraphFile::open("spectral"), catalog()), catalog(),
                      {assignments});
}

TEST(Fields, ACpuHoldsTheStagesOfOnePassForAllItsThreads) {
  Platform host = shipped("h100");
  host.devices.resize(1);
  const Decision decision =
      decided(spectral({"grid=O160", "fields=137"}), host, {{.block_width = 64}});
  const Problem& problem = decision.problem;
  const int spec = buffer_named(problem, "spec");
  EXPECT_EQ(decision.plan.placement.layout(problem, spec).width, 1);
  const double pass = (problem.bytes(buffer_named(problem, "grid")) +
                       problem.bytes(buffer_named(problem, "fourier"))) /
                      137 * 24;
  EXPECT_NEAR(static_cast<double>(decision.plan.memory_bytes[host_memory]),
              problem.bytes(spec) + pass, 1e5);
}

TEST(Fields, AGpuMustHoldTheLegendreTableToo) {
  const Problem problem = spectral({"grid=O640", "fields=4", "steps=100"});
  EXPECT_NEAR(problem.gpu_table_bytes(), 107'855'728.0 / 2 * 8, 60e6);
  Platform platform = shipped("h100");
  EXPECT_TRUE(decided(problem, platform).plan.uses_device(1));
  platform.devices[1].memory_bytes = 400'000'000;
  EXPECT_FALSE(decided(problem, platform).plan.uses_device(1));
}

}  // namespace
}  // namespace taskrun::test
