// Which GRIB messages an output's fields come from.
#pragma once

#include "runtime/files/inputs.hpp"

namespace taskrun {

struct GribLineage {
  // Of one input, whose levels and times the output has. Empty if none of its inputs is from GRIB.
  std::vector<const GribFile::Field*> sources;
  // Only transforms and filters have worked on it, so it has their parameters too.
  bool is_same_quantity;
};

// `inputs` may be null.
GribLineage lineage_of(const Problem& problem, int buffer, const InputFiles* inputs);

}  // namespace taskrun
