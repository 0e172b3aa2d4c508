#pragma once

#include "graphs/codelet.hpp"

namespace taskrun::cloudsc {

// The standard case: a made-up but plausible band of weather from the poles to the tropics, with
// layer clouds, convection, rain, snow and freezing rain. A column depends on its number alone.
Codelet atmosphere_codelet();
Codelet globe_codelet();

}  // namespace taskrun::cloudsc
