#include "scheduler/fusion.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Plan plan_of(const Problem& problem, const Platform& platform,
             const PlacementOptions& options = {}) {
  return decided(problem, platform, {options}).plan;
}

// Two CPU nodes, and a device of the CPU's kind with a GPU's rates.
Platform made_up_platform() {
  const DeviceInfo cpu{.name = "cpu0",
                       .threads = 4,
                       .flops = 2e11,
                       .bandwidth = 4e10,
                       .launch_seconds = 4e-9,
                       .saturation = 4};
  Platform platform{{cpu, cpu}, std::int64_t{1} << 40};
  platform.devices[1].name = "cpu1";
  return platform;
}

void add_gpu(Platform& platform) {
  platform.attach({.name = "cuda0",
                   .kind = DeviceKind::cuda,
                   .own_memory = true,
                   .memory_bytes = std::int64_t{80} << 30,
                   .flops = 3e13,
                   .bandwidth = 3e12,
                   .launch_seconds = 1.2e-6,
                   .saturation = 16896},
                  {.latency = 15e-6, .rate_in = 45e9, .rate_out = 45e9});
}

std::vector<std::string> codelets_after_fusion(const std::string& text) {
  const Problem problem = fused_form(problem_of(text), catalog()).value_or(problem_of(text));
  std::vector<std::string> names;
  problem.for_each_task(problem.steps, [&](int index, double) {
    names.push_back(problem.tasks[index].codelet->name);
  });
  return names;
}

std::string stages_by_hand(const std::string& budget_settings) {
  std::string text =
      "dimensions { name: 'column' size: '9' } dimensions { name: 'level' size: '20' }"
      "parameters { name: 'dt' default: '60' } buffers { name: 'WATER_CHANGE' }";
  for (const Port& port : catalog().at("cloudsc-fused").ports)
    text +=
        fmt::format("{}: '{}'\n", port.access == Access::read ? "inputs" : "outputs", port.name);
  return text + task("cloudsc-scheme", "") + task("cloudsc-budget", "", budget_settings);
}

TEST(Fusion, ReplacesTheStagesOnlyWhereNothingIsLost) {
  const auto unfused = ElementsAre("cloudsc-scheme", "cloudsc-budget");
  EXPECT_THAT(codelets_after_fusion(stages_by_hand("")), ElementsAre("cloudsc-fused"));
  EXPECT_THAT(codelets_after_fusion(stages_by_hand("") + "outputs: 'WATER_CHANGE'"), unfused);
  EXPECT_THAT(codelets_after_fusion(stages_by_hand("set: 'dt=30'")), unfused);
  EXPECT_THAT(codelets_after_fusion(stages_by_hand("device: 'cpu'")), unfused);
  EXPECT_THAT(codelets_after_fusion(stages_by_hand("bind: 'PVFI=PVFL' bind: 'PA=PCOVPTOT'")),
              unfused);
}

TEST(Plan, TakesLittleMoreMemoryThanTheFields) {
  const Problem problem = cloudsc({"columns=100003"});
  double fields = 0;
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    if (problem.buffers[buffer].name != "WATER_CHANGE") fields += problem.bytes(buffer);
  EXPECT_LT(plan_of(problem, made_up_platform()).memory_bytes[host_memory], 1.001 * fields);
}

TEST(Plan, KeepsALoopOnOneDeviceInOneSegment) {
  const Problem problem = problem_of(vectors(1 << 20, "a b") + task("fill", "y=a") +
                                     "steps { loop { count: '1e12' rotate { buffers: ['a', 'b'] }" +
                                     task("near", "x=a y=b") + "} }");
  const Plan plan = plan_of(problem, platform_with_card(1 << 30), {.tiles = 1});
  ASSERT_EQ(plan.stages.size(), 1U);
  EXPECT_EQ(plan.stages[0].segments.size(), 1U);
  EXPECT_EQ(plan.memory_bytes[host_memory], 0) << "temporaries on a card need no host memory";
}

TEST(Plan, AHaloMovesOnlyTheNeighboursEdges) {
  const Problem problem =
      problem_of(vectors(3200, "a b") + task("fill", "y=a") + task("near", "x=a y=b"));
  const Plan plan = plan_of(problem, platform_with_card(1 << 30), {.block_width = 32, .tiles = 4});
  ASSERT_EQ(plan.stages.size(), 2U);
  const int a = buffer_named(problem, "a");
  std::int64_t blocks = 0;
  for (const PartAccess& access : plan.stages[1].segments[1].accesses)
    if (access.buffer == a) blocks += plan.storage[a].parts[access.part].blocks.size();
  EXPECT_EQ(blocks, 25 + 2);
}

TEST(Plan, StreamsCloudscThroughAnyRoomForAFewBlocks) {
  Platform platform = made_up_platform();
  platform.devices.resize(1);
  add_gpu(platform);
  platform.devices[0].takes_tasks = false;
  for (const char* columns : {"columns=1001", "columns=8001", "columns=30007"}) {
    for (std::int64_t room = 6'000'000; room < 3'000'000'000; room += room / 3) {
      platform.devices[1].memory_bytes = room;
      EXPECT_NO_THROW(plan_of(cloudsc({columns}), platform)) << columns << " in " << room;
    }
  }
}

TEST(Plan, NamesTheBufferThatCannotStream) {
  const Problem problem =
      problem_of(vectors(1 << 22, "a b") + task("fill", "y=a") + task("mirror", "x=a y=b"));
  EXPECT_THAT(message_of<InputError>([&] { plan_of(problem, platform_with_card(1 << 24)); }),
              HasSubstr("buffer 'a' takes 33.6 MB, n = 4194304, and cannot stream"));
}

TEST(Placement, SpreadsLargeWorkOverCpuNodesButNotSmall) {
  EXPECT_TRUE(plan_of(cloudsc({"columns=100000"}), made_up_platform()).uses_device(1));
  EXPECT_FALSE(
      plan_of(problem_of(vectors(100, "y") + task("fill", "")), made_up_platform()).uses_device(1));
}

TEST(Placement, WeighsAGpuAgainstItsLink) {
  Platform platform = made_up_platform();
  add_gpu(platform);
  EXPECT_FALSE(plan_of(cloudsc({"columns=100"}), platform).uses_device(2));
  EXPECT_TRUE(plan_of(cloudsc({"columns=100000", "steps=50"}), platform).uses_device(2));

  platform.devices[0].takes_tasks = platform.devices[1].takes_tasks = false;
  const Problem problem = cloudsc({"columns=163840"});
  EXPECT_GE(plan_of(problem, platform).stages.at(0).segments.size(), 8U) << "to overlap transfers";
  EXPECT_EQ(
      plan_of(cloudsc({"columns=163840", "steps=1000"}), platform).stages.at(0).segments.size(), 1U)
      << "over many steps, full launches matter more than overlap";
  EXPECT_EQ(plan_of(problem, platform, {.resident = true}).stages.at(0).segments.size(), 1U);
}

TEST(Placement, HonoursAPinOrRefusesIt) {
  const auto pinned = [](const std::string& device) {
    return plan_of(problem_of(vectors(9, "y") + task("fill", "", "device: '" + device + "'")),
                   made_up_platform());
  };
  EXPECT_EQ(pinned("cpu1").stages.at(0).segments.at(0).device, 1);
  EXPECT_THAT(
      message_of<InputError>([&] { pinned("cuda"); }),
      HasSubstr("steps[0].task: the task is pinned to 'cuda', but this run has only cpu0, cpu1"));
}

}  // namespace
}  // namespace taskrun::test
