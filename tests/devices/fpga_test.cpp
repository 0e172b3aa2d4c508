// The simulated card and its host's side. tests/command/test_fpga.py has the dwarfs, and XRT.
#include <thread>

#include "devices/fpga/dataflow.hpp"
#include "devices/fpga/fpga_device.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Dataflow, PassesManyWordsThroughAShallowFifoInOrder) {
  Dataflow dataflow;
  Dataflow::Fifo& fifo = dataflow.add_fifo(3);
  std::vector<std::uint64_t> received;
  dataflow.add_process(0, [&] {
    for (int count = 0; count < 1000; ++count) received.push_back(fifo.read().part[7]);
  });
  dataflow.add_process(1, [&] {
    for (std::uint64_t count = 0; count < 1000; ++count) fifo.write({{0, 0, 0, 0, 0, 0, 0, count}});
  });
  dataflow.run(0);
  ASSERT_EQ(received.size(), 1000U);
  for (size_t index = 0; index < received.size(); ++index) EXPECT_EQ(received[index], index);
}

TEST(Dataflow, FindsThatAFifoIsTooShallow) {
  const auto run_with = [](int depth) {
    Dataflow dataflow;
    Dataflow::Fifo& early = dataflow.add_fifo(depth);
    Dataflow::Fifo& late = dataflow.add_fifo(1);
    dataflow.add_process(0, [&] {
      for (int count = 0; count < 3; ++count) early.write({});
      late.write({});
    });
    dataflow.add_process(1, [&] {
      late.read();
      for (int count = 0; count < 3; ++count) early.read();
    });
    return message_of<CardFault>([&] { dataflow.run(0); });
  };
  EXPECT_THAT(run_with(2), HasSubstr("hangs"));
  EXPECT_EQ(run_with(3), "nothing was thrown");
}

TEST(Dataflow, StopsAKernelThatNeverEnds) {
  Dataflow dataflow;
  Dataflow::Fifo& fifo = dataflow.add_fifo(2);
  dataflow.add_process(0, [&] {
    while (true) fifo.write({});
  });
  dataflow.add_process(1, [&] {
    while (true) fifo.read();
  });
  EXPECT_THAT(message_of<CardFault>([&] { dataflow.run(0.01); }), HasSubstr("time-out"));
}

// The simulated card, with copies that a test can hold up or break.
class WatchedCard : public Card {
 public:
  using Hook = std::function<void(bool is_upload)>;

  WatchedCard(const DeviceInfo& info, Hook on_copy, std::function<void()> on_run)
      : card_(open_simulated_card(info)),
        on_copy_(std::move(on_copy)),
        on_run_(std::move(on_run)) {}

  void load(const Design& design) override { card_->load(design); }
  [[nodiscard]] int bank_of(Design::Anchor anchor) const override { return card_->bank_of(anchor); }
  std::unique_ptr<Buffer> allocate(int bank, std::int64_t bytes) override {
    return std::make_unique<Watched>(card_->allocate(bank, bytes),
                                     bytes > 1000 ? &on_copy_ : nullptr);
  }
  void run(std::span<const Start> group, double timeout_seconds) override {
    std::vector<Start> inner(group.begin(), group.end());
    for (Start& start : inner)
      for (Value& value : start.values)
        if (value.buffer != nullptr)
          value.buffer = static_cast<Watched*>(value.buffer)->inner.get();
    on_run_();
    card_->run(inner, timeout_seconds);
  }

 private:
  struct Watched : Buffer {
    Watched(std::unique_ptr<Buffer> inner, const Hook* hook)
        : inner(std::move(inner)), hook(hook) {}
    void write(std::int64_t offset, const void* from, size_t bytes) override {
      if (hook != nullptr) (*hook)(true);
      inner->write(offset, from, bytes);
    }
    void read(std::int64_t offset, void* to, size_t bytes) override {
      if (hook != nullptr) (*hook)(false);
      inner->read(offset, to, bytes);
    }

    std::unique_ptr<Buffer> inner;
    const Hook* hook;  // null for a table
  };

  std::unique_ptr<Card> card_;
  Hook on_copy_;
  std::function<void()> on_run_;
};

// y = 3 x in four tiles. Gives y.
std::vector<double> run_watched(const WatchedCard::Hook& on_copy,
                                const std::function<void()>& on_run) {
  const Decision job = decided(problem_of(vectors(8192, "x y") + "inputs: 'x' outputs: 'y'" +
                                          task("copy", "") + task("axpy", "", "set: 'alpha=2'")),
                               detect_platform({.names = {"fpga"}}), {{.tiles = 4}});
  const DeviceInfo& info = job.platform.devices.back();
  std::vector<std::unique_ptr<Device>> devices = open_all(job.platform);
  devices.back() =
      std::make_unique<FpgaDevice>(info, std::make_unique<WatchedCard>(info, on_copy, on_run));
  Engine engine(std::move(devices));
  Execution execution(job.problem, job.platform, job.plan, engine);
  assign(execution.overwrite(buffer_named(job.problem, "x")), std::vector<double>(8192, 1.5));
  execution.run();
  return values_of(execution.read(buffer_named(job.problem, "y")));
}

TEST(Fpga, CopiesGoOnWhileAKernelRuns) {
  std::atomic<int> uploads = 0;
  std::atomic<bool> is_running = false;
  const auto wait_for = [](const auto& condition) {
    for (int turn = 0; turn < 20'000 && !condition(); ++turn)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_TRUE(condition());
  };
  // The first kernel and the last upload each wait for the other.
  const std::vector<double> y = run_watched(
      [&](bool is_upload) {
        if (is_upload && ++uploads == 4) wait_for([&] { return is_running.load(); });
      },
      [&] {
        is_running = true;
        wait_for([&] { return uploads == 4; });
      });
  EXPECT_THAT(y, testing::Each(4.5));
}

TEST(Fpga, AFailedCopyOrRunNamesTheCardAndTheTask) {
  const auto failing = [](bool uploads) {
    return [uploads](bool is_upload) {
      if (is_upload == uploads) throw CardFault("it broke");
    };
  };
  const auto message = [](const WatchedCard::Hook& on_copy, const std::function<void()>& on_run) {
    return message_of<RunError>([&] { run_watched(on_copy, on_run); });
  };
  EXPECT_THAT(
      message(failing(true), [] {}),
      AllOf(HasSubstr("fpga0: buffer 'x' of task 'copy' (test.txtpb:"), HasSubstr("it broke")));
  EXPECT_THAT(message(failing(false), [] {}), HasSubstr("fpga0: buffer 'y' of task 'copy'"));
  EXPECT_THAT(message([](bool) {}, [] { throw CardFault("it broke", 1); }),
              HasSubstr("fpga0: task 'axpy'"));
}

TEST(Fpga, TheDriversCardsComeBeforeTheSimulatedOne) {
  ScratchFolder folder;
  const std::filesystem::path driver =
      std::filesystem::path(folder.write("xocl/bind", "")).parent_path();
  Platform without;
  detect_fpgas({}, without, driver);
  ASSERT_EQ(without.devices.size(), 1U);
  EXPECT_TRUE(without.devices[0].emulated && !without.devices[0].access.uses_xrt);

  for (const char* const address : {"0000:65:00.1", "0000:b3:00.1"})
    folder.write(fmt::format("xocl/{}/vendor", address), "");
  Platform with;
  detect_fpgas({}, with, driver);
  ASSERT_EQ(names_of(with.devices), (std::vector<std::string>{"fpga0", "fpga1"}));
  EXPECT_TRUE(!with.devices[1].emulated && with.devices[1].access.uses_xrt);
  EXPECT_THAT(message_of<InputError>([&] { open_device(with.devices[1]); }),
              HasSubstr("fpga1 needs --xclbin"));
}

TEST(BoardMeter, AddsUpTheCardsPower) {
  const auto before = std::chrono::steady_clock::now();
  const std::unique_ptr<Meter> meter =
      open_board_meter([] { return R"({"power_consumption_watts": "35.5"})"; });
  ASSERT_NE(meter, nullptr);
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
  const double joules = meter->read().value();
  EXPECT_GE(joules, 35.5 * 0.25);
  EXPECT_LE(
      joules,
      35.5 * std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count());
}

TEST(BoardMeter, NoReadingIsNeverZeroWatts) {
  for (const char* const report :
       {R"({"power_consumption_watts": "N\/A"})", R"({"power_consumption_watts": "0"})", "{}", ""})
    EXPECT_EQ(open_board_meter([report] { return report; }), nullptr) << report;
  std::atomic<bool> is_lost = false;
  const std::unique_ptr<Meter> meter =
      open_board_meter([&] { return is_lost ? "{}" : R"({"power_consumption_watts": "20"})"; });
  is_lost = true;
  EXPECT_EQ(meter->read(), std::nullopt);
}

}  // namespace
}  // namespace taskrun::test
