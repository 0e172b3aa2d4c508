// Programs that a case starts.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace taskrun {

// Gives what it prints. Throws RunError unless it succeeds.
std::string output_of(std::vector<std::string> command, double* peak_bytes = nullptr);

// Only a build tree has the programs for other languages and for peers.
std::filesystem::path build_tree();

}  // namespace taskrun
