#pragma once

#include "graphs/codelet.hpp"

namespace taskrun {

// Every codelet that taskrun ships.
const Catalog& builtin_codelets();

}  // namespace taskrun
