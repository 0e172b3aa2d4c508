#pragma once

#include <string>

namespace taskrun {

// Whether two spellings name the same unit, as "kg/kg", "kg kg-1" and "1" do.
bool same_unit(const std::string& a, const std::string& b);

}  // namespace taskrun
