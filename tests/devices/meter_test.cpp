#include "devices/meter.hpp"

#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::DoubleEq;
using testing::Optional;

class Rapl : public testing::Test {
 protected:
  void zone(const std::string& id, const std::string& name, const std::string& range = "1000000") {
    root_ =
        std::filesystem::path(tree_.write(id + "/name", name + "\n")).parent_path().parent_path();
    if (!range.empty()) tree_.write(id + "/max_energy_range_uj", range + "\n");
    set(id, 0);
  }
  std::string set(const std::string& id, std::int64_t microjoules) {
    return tree_.write(id + "/energy_uj", fmt::format("{}\n", microjoules));
  }
  [[nodiscard]] std::unique_ptr<Meter> open() const { return open_rapl(root_); }

 private:
  ScratchFolder tree_;
  std::filesystem::path root_;
};

TEST_F(Rapl, AddsPackagesAndDramButNotTheirPartsOrCopies) {
  const std::vector<std::pair<std::string, std::string>> zones{
      {"intel-rapl:0", "package-0"},     {"intel-rapl:1", "package-1"}, {"intel-rapl:0:2", "dram"},
      {"intel-rapl:0:0", "core"},        {"intel-rapl:0:1", "uncore"},  {"intel-rapl:2", "psys"},
      {"intel-rapl-mmio:0", "package-0"}};
  for (const auto& [id, name] : zones) zone(id, name);
  const auto meter = open();
  for (size_t i = 0; i < zones.size(); ++i) set(zones[i].first, 1000 << i);
  EXPECT_THAT(meter->read(), Optional(DoubleEq(0.007)));
  EXPECT_THAT(meter->read(), Optional(0));
}

TEST_F(Rapl, FollowsSeveralWraps) {
  zone("intel-rapl:0", "package-0");
  const auto meter = open();
  for (int step = 1; step <= 10; ++step) {
    set("intel-rapl:0", step * 700000 % 1000000);
    EXPECT_THAT(meter->read(), Optional(DoubleEq(0.7)));
  }
}

TEST_F(Rapl, WithoutARangeAWrapIsUnknown) {
  zone("intel-rapl:0", "package-0", "");
  const auto meter = open();
  set("intel-rapl:0", 500);
  EXPECT_THAT(meter->read(), Optional(DoubleEq(0.0005)));
  set("intel-rapl:0", 100);
  EXPECT_EQ(meter->read(), std::nullopt);
}

TEST_F(Rapl, IsAbsentUnlessEveryCounterCanBeRead) {
  EXPECT_EQ(open_rapl("/nonexistent"), nullptr);
  zone("intel-rapl:0:0", "dram");
  EXPECT_EQ(open(), nullptr) << "DRAM alone is not the host";
  zone("intel-rapl:0", "package-0");
  EXPECT_NE(open(), nullptr);

  // Root reads a file without permissions, but not a missing one; the open fails either way.
  const std::string counter = set("intel-rapl:0:0", 1);
  std::filesystem::permissions(counter, std::filesystem::perms::none);
  if (geteuid() == 0) std::filesystem::remove(counter);
  EXPECT_EQ(open(), nullptr);
}

TEST(Nvml, IsAbsentWithoutItsLibraryOrItsGpu) {
  EXPECT_EQ(open_nvml("GPU-0", "/nonexistent/libnvidia-ml.so.1"), nullptr);
  EXPECT_EQ(open_nvml("GPU-0", "libm.so.6"), nullptr);
  EXPECT_EQ(open_nvml("GPU-00000000-0000-0000-0000-000000000000"), nullptr);
}

}  // namespace
}  // namespace taskrun::test
