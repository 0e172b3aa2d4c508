#pragma once

#include "codelets/structured/bodies.hpp"
#include "devices/patterns/stencil_codelet.hpp"

namespace taskrun::structured {

enum Argument { line_argument, gauge_argument, cross_terms_argument, passes_argument };

// Each name that ends in * stands for one on each axis. The inputs are read so many planes away.
Codelet codelet_of(int axes, const std::string& name, const std::string& description,
                   const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                   double flops, int reach = 1);
std::string full_name(int axes, const std::string& name);
Port box_port(std::string name, Access access);

template <class Real>
Options<Real> options_of(std::span<const double> arguments) {
  return {arguments[gauge_argument] == 0, arguments[cross_terms_argument] == 2};
}

void add_inputs(Catalog& catalog);
void add_fused_steps(Catalog& catalog);

}  // namespace taskrun::structured
