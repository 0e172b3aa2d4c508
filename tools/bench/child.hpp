// Programs that a case starts.
#pragma once

#include <string>
#include <vector>

namespace taskrun {

// Gives what it prints. Throws RunError unless it succeeds.
std::string output_of(std::vector<std::string> command);

}  // namespace taskrun
