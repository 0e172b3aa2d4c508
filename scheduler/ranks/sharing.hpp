// What one of `count` ranks gets of their node.
#pragma once

#include "graphs/platform.hpp"

namespace taskrun {

// With fewer cards than ranks, neighbours share one, and each has its part of the figures.
void share_cards(Platform& node, int index, int count);
void share_idle_power(DeviceInfo& cpu, int count);

// With the CPUs and the memory too. A real run finds its CPUs by their numbers.
Platform share_of_node(Platform node, int index, int count);

}  // namespace taskrun
