// What a report's page shows of a run's outputs.
#pragma once

#include <optional>

#include "reports/picture.hpp"
#include "runtime/execution.hpp"

namespace taskrun {

struct OutputView {
  int buffer;
  double least, mean, most;  // of all its values, unweighted
  std::optional<Picture> picture;
  std::string part_drawn{};  // if the picture is of one field or level
};

std::vector<OutputView> view_outputs(const Collector& outputs);

}  // namespace taskrun
