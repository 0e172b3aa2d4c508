// A design as the files that Vitis builds an xclbin from.
#pragma once

#include <map>
#include <string>

#include "graphs/design.hpp"
#include "graphs/platform.hpp"

namespace taskrun {

using Project = std::map<std::string, std::string>;  // texts by path

constexpr const char* build_script = "build.sh";

// Throws InputError if the source of a user's codelet is gone.
Project vitis_project(const Design& design, const Fabric& fabric);

// The top function of a kernel. It includes `body` for its pattern.
std::string kernel_source(const Design& design, int kernel, const std::string& body);

// Of every header that a kernel may include, by its path in the project's source.
const std::map<std::string, std::string_view>& kernel_headers();

}  // namespace taskrun
