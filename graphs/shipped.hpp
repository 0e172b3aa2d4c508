#pragma once

#include <map>
#include <string>
#include <string_view>

namespace taskrun {

// The text of each graph in graphs/shipped, by name.
const std::map<std::string, std::string_view>& shipped_graphs();

}  // namespace taskrun
