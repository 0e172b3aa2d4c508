#include <random>

#include "devices/cpu/cpu_device.hpp"
#include "devices/cpu/phases.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

// y = 3 y + x + 1 on one number for each block. Any change of order changes the result.
struct Mix : Kernel {
  void run(void* const* data, BlockRange blocks, Stream) const override {
    auto* y = static_cast<std::uint64_t*>(data[1]);
    for (auto block = blocks.first; block < blocks.end; ++block)
      y[block] = 3 * y[block] + static_cast<std::uint64_t*>(data[0])[block] + 1;
  }
};

DeviceInfo cpu_with(int threads) {
  DeviceInfo info = detect_platform({.names = {"cpu"}}).devices.front();
  info.threads = threads;
  return info;
}

TEST(CpuReplay, EqualsProgramOrderAlsoWithMoreLanesThanThreads) {
  const Mix mix;
  for (const int threads : {1, 2, 3, 7}) {
    CpuDevice cpu(cpu_with(threads));
    std::mt19937 dice(threads);
    for (int trial = 0; trial < 40; ++trial) {
      std::vector<std::vector<std::uint64_t>> buffers(12, std::vector<std::uint64_t>(50));
      std::vector<BoundTask> tasks;
      tasks.reserve(200);
      for (int task = 0; task < 200; ++task)
        tasks.push_back({&mix,
                         &catalog().at("axpy"),
                         {buffers[dice() % 12].data(), buffers[dice() % 12].data()},
                         {0, static_cast<std::int64_t>(dice() % 3 == 0 ? 1 + dice() % 50 : 1)},
                         {.flops = std::pow(10.0, dice() % 9)}});
      cpu.record(tasks)->run(20, nullptr);
      const auto found = buffers;

      for (auto& buffer : buffers) std::fill(buffer.begin(), buffer.end(), 0);
      for (int pass = 0; pass < 20; ++pass)
        for (const BoundTask& task : tasks) mix.run(task.data.data(), task.blocks, nullptr);
      ASSERT_EQ(found, buffers) << threads << " threads, trial " << trial;
    }
  }
}

TEST(Phases, ShareALargeTaskEvenlyAndKeepTinyOnesOnOneThread) {
  std::array<int, 2> data{};
  const auto schedule = [&](std::int64_t blocks, double flops) {
    const std::vector<BoundTask> tasks{
        {nullptr, &catalog().at("axpy"), {data.data(), &data[1]}, {0, blocks}, {.flops = flops}}};
    return schedule_phases(std::vector<KernelCall>{{nullptr, nullptr, {0, blocks}}}, tasks,
                           cpu_with(4));
  };
  for (const Phases::Lane& lane : schedule(1000, 1e10).lanes) {
    std::int64_t blocks = 0;
    for (const KernelCall& call : lane.calls) blocks += call.blocks.size();
    EXPECT_EQ(blocks, 250);
  }
  const Phases tiny = schedule(1000, 10);
  EXPECT_EQ(tiny.lanes[0].calls.size(), 1U);
  EXPECT_TRUE(tiny.lanes[1].calls.empty());
}

}  // namespace
}  // namespace taskrun::test
