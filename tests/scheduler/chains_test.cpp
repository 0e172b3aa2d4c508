// The random graphs show that chains give the right bits. These show what they save.
#include "scheduler/chains.hpp"

#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::int64_t points = 1 << 20;
constexpr std::int64_t buffer_bytes = 8 * points;

std::string between_x_and_y(const std::string& steps) {
  return vectors(points, "x y a b c") + "inputs: 'x' outputs: 'y'\n" + steps;
}

Decision on(const std::string& device, const Problem& problem,
            const PlanningOptions& options = {}) {
  Platform platform = shipped("h100");
  choose_devices({.names = {device}}, platform);
  return decided(problem, platform, options);
}

std::vector<std::string> codelets_of(const Problem& problem) {
  std::vector<std::string> names;
  problem.for_each_task(
      problem.steps, [&](int task, double) { names.push_back(problem.tasks[task].codelet->name); });
  return names;
}

bool is_stored(const Decision& decision, const std::string& name) {
  const std::vector<Slab>& slabs =
      decision.plan.storage[buffer_named(decision.problem, name)].slabs;
  return std::any_of(slabs.begin(), slabs.end(), std::mem_fn(&Slab::exists));
}

const std::string relay = task("copy", "x=x y=a") + task("copy", "x=a y=b") +
                          task("copy", "x=b y=c") + task("copy", "x=c y=y");

TEST(Chains, HoldTemporariesInABlockForEachThreadAndReuseTheirRooms) {
  const Decision decision = on("cpu", problem_of(between_x_and_y(relay)));
  ASSERT_EQ(decision.plan.chains.size(), 1U);
  const Chain& chain = decision.plan.chains.front();
  EXPECT_EQ(chain.rooms.at(buffer_named(decision.problem, "a")),
            chain.rooms.at(buffer_named(decision.problem, "c")));
  EXPECT_LT(decision.plan.memory_bytes[host_memory], 2.05 * buffer_bytes);
  const ChainSavings savings =
      savings_of(decision.problem, decision.platform, decision.plan, chain);
  EXPECT_EQ(savings.stored_bytes, 3 * buffer_bytes);
  EXPECT_EQ(savings.traffic_bytes, 6 * buffer_bytes);
  EXPECT_EQ(savings.held_bytes, 16 * chain.block_bytes);
}

TEST(Chains, HoldTemporariesInATileOnAGpuAndNeverSendThem) {
  const Decision decision = on("cuda", problem_of(between_x_and_y(relay)), {{.tiles = 8}});
  EXPECT_EQ(decision.plan.predicted.bytes_moved(), 2 * buffer_bytes);
  EXPECT_LT(decision.plan.memory_bytes[1], 2.3 * buffer_bytes);
  EXPECT_LT(decision.plan.memory_bytes[host_memory], 2.01 * buffer_bytes);
}

TEST(Chains, EndWhereATaskNeedsItsNeighboursResults) {
  const Decision decision =
      on("cpu", problem_of(between_x_and_y(task("near", "x=x y=a") + task("copy", "x=a y=b") +
                                           task("near", "x=b y=c") + task("copy", "x=c y=y"))));
  EXPECT_EQ(decision.plan.chains.size(), 2U);
  EXPECT_TRUE(is_stored(decision, "b"));
  EXPECT_FALSE(is_stored(decision, "a") || is_stored(decision, "c"));
}

TEST(Chains, TakeInALoopUnlessItCouldNotBeStopped) {
  const auto looping = [](const std::string& count) {
    return on("cpu", problem_of(between_x_and_y(
                         task("copy", "x=x y=a") + task("fill", "y=y") + "steps { loop { count: '" +
                         count + "'" + task("copy", "x=a y=b") + task("axpy", "x=b y=y") + "} }")));
  };
  EXPECT_FALSE(is_stored(looping("10"), "a"));
  EXPECT_TRUE(is_stored(looping("1e9"), "a"));
  EXPECT_FALSE(is_stored(looping("1e9"), "b"));
}

TEST(Chains, BranchOnlyWhereTheyLeaveAGpuIdle) {
  const Graph graph = check_graph(GraphFile::open("radiation"), catalog());
  const auto chain_of = [&](const std::string& device, const std::string& columns) {
    return on(device, make_problem(graph, catalog(), {{"columns=" + columns}}),
              {{.block_width = 128, .tiles = 1}})
        .plan.chains.at(0);
  };
  const Chain small = chain_of("cuda", "4096");
  const Chain large = chain_of("cuda", "400000");
  EXPECT_TRUE(small.branches);
  EXPECT_FALSE(large.branches || chain_of("cpu", "4096").branches);
  EXPECT_GT(small.block_bytes, 2 * large.block_bytes);
}

TEST(Pruning, DropsWhatNoOutputNeeds) {
  const std::string steps = task("fill", "y=a") + "steps { loop { count: '5'" +
                            task("near", "x=a y=b") + "rotate { buffers: ['a', 'b'] } } }" +
                            task("copy", "x=x y=y") + task("mirror", "x=y y=c");
  const Decision decision = on("cpu", problem_of(between_x_and_y(steps)));
  EXPECT_THAT(codelets_of(decision.problem), ElementsAre("copy"));
  EXPECT_FALSE(is_stored(decision, "a") || is_stored(decision, "b") || is_stored(decision, "c"));

  const Graph graph = graph_of(between_x_and_y(steps));
  EXPECT_THAT(codelets_of(make_problem(graph, catalog(), {.outputs = {"a"}})),
              ElementsAre("fill", "near"));
  EXPECT_EQ(codelets_of(problem_of(vectors(9, "x y a b c") + "inputs: 'x'" + steps)).size(), 4U);
}

TEST(Pruning, GivesUnreadOutputsOfATaskNoMemoryAndNoTransfer) {
  const Problem problem = make_problem(check_graph(GraphFile::open("cloudsc"), catalog()),
                                       catalog(), {.outputs = {"PCOVPTOT"}});
  EXPECT_THAT(codelets_of(problem), ElementsAre("cloudsc-scheme"));
  for (const char* name : {"taskrun", "offload"}) {
    const Decision decision = on("cuda", problem, {.policy = policy(name)});
    EXPECT_FALSE(is_stored(decision, "PFPLSL") || is_stored(decision, "PFSQLF"));
    EXPECT_EQ(decision.plan.predicted.devices[1].traffic[outward].bytes, 4096 * 137 * 8) << name;
  }
}

TEST(Pruning, RefusesAnAbsentInputThatATaskNeeds) {
  const std::string text = "buffers { name: 'x' may_be_absent: true } inputs: 'x' outputs: 'y'" +
                           task("copy", "x=x y=y");
  EXPECT_THAT(message_of<InputError>([&] { problem_of(text); }),
              HasSubstr("copy cannot do without 'x'"));
  const std::string rotating =
      "buffers { name: 'x' may_be_absent: true } inputs: 'x' outputs: 'y' steps { loop { count: "
      "'2'" +
      task("fill", "y=y") + "rotate { buffers: ['x', 'y'] } } }";
  EXPECT_THAT(message_of<InputError>([&] { problem_of(rotating); }), HasSubstr("cannot rotate"));
}

}  // namespace
}  // namespace taskrun::test
