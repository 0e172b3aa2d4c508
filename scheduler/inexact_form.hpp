// Some fused variants exist only as inexact ones, so the planner chooses them one by one.
#pragma once

#include "scheduler/accuracy.hpp"
#include "scheduler/optical_model.hpp"

namespace taskrun {

struct InexactForm {
  std::optional<Problem> problem{};  // nothing if accuracy or the hardware allow no such variant
  std::vector<int> sites{};          // the first task of each run that is replaced
  Exclusions exclusions{};           // by those tasks too
  bool is_forced = false;            // no device could run the stages of some
};

// Fuses the runs of tasks whose fused variant is inexact, as far as the tolerance goes.
// Throws as share_tolerance does.
InexactForm inexact_form(const Problem& problem, const Catalog& catalog, const Platform& platform,
                         const Goal& goal, OpticalAssessor& assessor);

}  // namespace taskrun
