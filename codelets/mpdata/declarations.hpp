#pragma once

#include "codelets/mesh/declarations.hpp"

namespace taskrun::mpdata {

Parameter dt_parameter();
// With these dimensions for each tracer.
Port tracer_port(std::string name, Access access, std::vector<std::string> dimensions = {"level"});

Port strength_port(Access access);
Parameter alpha_parameter();
// For CaseFlow. The call's last argument is alpha.
std::vector<double> flow_table(const mesh::MedianDual& dual, const Call& call);

void add_cases(Catalog& catalog);
// The stages must be in the catalog.
void add_fused_steps(Catalog& catalog);

}  // namespace taskrun::mpdata
