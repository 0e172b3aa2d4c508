#include "devices/fpga/xrt.hpp"
#include "graphs/error.hpp"

namespace taskrun {
namespace {

[[noreturn]] void refuse() {
  throw InputError("a card and its xclbin need XRT, and this taskrun was built without it");
}

}  // namespace

XclbinFacts inspect_xclbin(const std::string&) { refuse(); }
std::unique_ptr<Card> open_xrt_card(const DeviceInfo&) { refuse(); }
std::function<std::string()> open_power_reports(const DeviceInfo&) { refuse(); }

}  // namespace taskrun
