#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "devices/fpga/fpga_device.hpp"
#include "devices/fpga/xrt.hpp"
#include "graphs/error.hpp"

namespace taskrun {
namespace {

// XRT looks in the same place. A process gets one of XRT's drivers for good, so it cannot be asked.
int count_cards(const std::filesystem::path& driver) {
  std::error_code ignored;
  return static_cast<int>(std::count_if(std::filesystem::directory_iterator(driver, ignored), {},
                                        [](const std::filesystem::directory_entry& entry) {
                                          return entry.path().filename().string().find(':') !=
                                                 std::string::npos;  // a PCI address
                                        }));
}

// The figures of scheduler/platforms/max5.txtpb, which has their sources.
DeviceInfo nominal_card() {
  return {.name = "",
          .kind = DeviceKind::fpga,
          .own_memory = true,
          .flops = 300e9,
          .bandwidth = 45e9,
          .launch_seconds = 50e-6,
          .busy_watts = 119.3,
          .idle_watts = 25,
          .fabric = {160e6, {"DDR[0]", "DDR[1]", "DDR[2]"}, 1, 10, 0.5e-9, 0.15e-9}};
}

}  // namespace

void detect_fpgas(CardAccess access, Platform& platform, const std::filesystem::path& driver) {
  // The simulation takes this from the host. Larger problems stream.
  constexpr std::int64_t simulated_bytes = std::int64_t{4} << 30;
  constexpr double usable_share = 0.9;  // of a card's banks, which do not fill evenly
  const char* const emulation = std::getenv("XCL_EMULATION_MODE");
  const int cards = emulation != nullptr ? 1 : count_cards(driver);
  access.uses_xrt = cards > 0;

  DeviceInfo card = nominal_card();
  card.emulated = cards == 0 || emulation != nullptr;
  card.model = cards == 0             ? "simulated card"
               : emulation != nullptr ? fmt::format("XRT's emulation, {}", emulation)
                                      : "XRT card";
  card.memory_bytes = simulated_bytes;
  if (!access.xclbin.empty()) {
    const XclbinFacts facts = inspect_xclbin(access.xclbin);
    if (cards == 0)
      throw InputError(
          "--xclbin {}: there is no card, and XCL_EMULATION_MODE is not set; the simulated card "
          "needs no xclbin",
          access.xclbin);
    card.bandwidth *=
        static_cast<double>(facts.banks.size()) / static_cast<double>(card.fabric.banks.size());
    card.fabric.banks = facts.banks;
    card.memory_bytes = static_cast<std::int64_t>(usable_share * static_cast<double>(facts.bytes));
  }
  card.access = std::move(access);
  for (card.ordinal = 0; card.ordinal < std::max(cards, 1); ++card.ordinal) {
    card.name = fmt::format("fpga{}", card.ordinal);
    platform.attach(
        card, {.latency = 15e-6, .rate_in = 3.9e9, .rate_out = 3.9e9, .joules_per_byte = 3e-10});
  }
}

}  // namespace taskrun
