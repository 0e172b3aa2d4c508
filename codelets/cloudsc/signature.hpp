// What CLOUDSC's codelets declare: ports and parameters.
#pragma once

#include <vector>

#include "codelets/cloudsc/constants.hpp"
#include "codelets/cloudsc/fields.hpp"
#include "devices/patterns/signature.hpp"

namespace taskrun::cloudsc {

Port port_of(int field, Access access);

const Signature& scheme_signature();
const Signature& budget_signature();
const Signature& fused_signature();
// It writes the fused codelet's inputs, and port i is field i.
const Signature& atmosphere_signature();

std::vector<FixedSize> fixed_sizes();

// The same for the scheme, its budget and the fused variant.
std::vector<Parameter> parameters();
std::string validate(const Call& call);

template <class Real>
Constants<Real> constants_from(std::span<const double> arguments);

}  // namespace taskrun::cloudsc
