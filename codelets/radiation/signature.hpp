// What radiation's codelets declare.
#pragma once

#include <initializer_list>

#include "codelets/radiation/fields.hpp"
#include "devices/patterns/signature.hpp"

namespace taskrun::radiation {

// With `slots` above 0, it ends in a scratch port.
Signature signature_of(std::initializer_list<Field> reads, std::initializer_list<Field> writes,
                       int slots = 0);

std::vector<FixedSize> fixed_sizes(int slots = 0);

}  // namespace taskrun::radiation
