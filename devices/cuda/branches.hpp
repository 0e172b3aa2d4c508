// Turns launches on one capturing stream into branches of its graph.
#pragma once

#include "devices/device.hpp"

namespace taskrun {

void capture_branches(const Needs& needs, const std::function<void(int)>& launch, Stream stream);

}  // namespace taskrun
