// The standard case: a flow without divergence, on stretched levels.
#pragma once

#include "graphs/codelet.hpp"

namespace taskrun::advection {

Port field_port(std::string name, Access access, std::string unit, std::string description);
Port profile_port(std::string name, Access access);
// dx and dy.
std::vector<Parameter> spacings();

void add_test_flow(Catalog& catalog);

}  // namespace taskrun::advection
