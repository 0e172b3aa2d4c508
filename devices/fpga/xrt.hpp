// All that needs XRT. In a build without it, these throw InputError.
#pragma once

#include <optional>

#include "devices/fpga/card.hpp"

namespace taskrun {

struct XclbinFacts {
  std::vector<std::string> banks;  // that its kernels use
  std::int64_t bytes = 0;          // of those
};

// Throws InputError for a file that is no sound xclbin. It needs no card.
XclbinFacts inspect_xclbin(const std::string& path);

// Throws CardFault.
std::unique_ptr<Card> open_xrt_card(const DeviceInfo& device);

// Each call gives XRT's report of the board's power, as JSON.
std::function<std::string()> open_power_reports(const DeviceInfo& device);

}  // namespace taskrun
