// The standard case of radiation: CLOUDSC's made-up weather, by day and by night.
#pragma once

#include "graphs/codelet.hpp"

namespace taskrun::radiation {

Codelet atmosphere_codelet();

}  // namespace taskrun::radiation
