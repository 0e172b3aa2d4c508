#include "runtime/free_memory.hpp"

#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class FreeMemory : public testing::Test {
 protected:
  Decision decide_with(const std::function<void(DeviceInfo&)>& measure,
                       const PlanningOptions& options = {}) {
    return decide_in_free_memory(
        node, [&](const Platform& known) { return decided(problem, known, options); }, measure,
        notices);
  }
  static void taken(DeviceInfo&) { throw RunError("it is busy"); }

  Platform node = shipped("h100");
  Problem problem = cloudsc({"columns=100000", "steps=10000"});
  std::vector<std::string> notices;
};

TEST_F(FreeMemory, IsAskedOnlyOfGpusThatThePlanWants) {
  problem = cloudsc({"columns=100"});
  EXPECT_FALSE(decide_with(taken).plan.uses_device(1));
  EXPECT_THAT(notices, ElementsAre());
}

TEST_F(FreeMemory, BoundsThePlan) {
  const Plan plan = decide_with([](DeviceInfo& gpu) { gpu.memory_bytes = 1 << 30; }).plan;
  EXPECT_TRUE(plan.uses_device(1));
  EXPECT_LE(plan.memory_bytes[1], 1 << 30);
}

TEST_F(FreeMemory, LeavesOutATakenGpuButCountsItsIdlePower) {
  for (const char* name : {"taskrun", "heft", "offload", "dmda"}) {
    notices.clear();
    const Decision decision = decide_with(taken, {.policy = policy(name)});
    EXPECT_FALSE(decision.plan.uses_device(1)) << name;
    EXPECT_EQ(idle_watts(decision.platform), idle_watts(node));
    EXPECT_THAT(notices, ElementsAre("cuda0 is left out: it is busy"));
  }
}

TEST_F(FreeMemory, RefusesACapThatOnlyAMachineWithoutTheGpuCouldKeep) {
  const auto capped = [&] { decide_with(taken, {.power_cap = idle_watts(node) - 1}); };
  EXPECT_THAT(message_of<InputError>(capped), HasSubstr("cannot keep that"));
}

TEST_F(FreeMemory, NamesTheTakenGpuWhenTheDeadlineNeedsIt) {
  EXPECT_THAT(message_of<RunError>([&] { decide_with(taken, {.deadline = 60}); }),
              AllOf(HasSubstr("cuda0 is left out"), HasSubstr("--deadline 60")));
}

}  // namespace
}  // namespace taskrun::test
