// What a plan's tasks on optical coprocessors show, by the model, and how far they err.
#pragma once

#include "scheduler/plan.hpp"

namespace taskrun {

// Over the whole run.
struct OpticalAccount {
  int task;
  int device;
  std::string processor;
  int tiles;
  double advantage;
  double stated_error;
  double frames = 0, calibration_frames = 0, filter_bytes = 0;
  std::optional<double> measured_error{};  // the largest of any field, against the digital result
};

std::vector<OpticalAccount> optical_accounts(const Problem& problem, const Platform& platform,
                                             const Plan& plan);

}  // namespace taskrun
