// Time on an optical coprocessor, from the frames that it shows. Transfers of buffers are the
// link's.
#pragma once

#include "graphs/problem.hpp"

namespace taskrun {

// Gives tasks their optical options. It remembers the implementations' answers, which cost a probe.
class OpticalAssessor {
 public:
  explicit OpticalAssessor(const Platform& platform) : platform_(platform) {}

  void add_options(Problem& problem);

 private:
  // The implementation, the device, and the call's numbers.
  using Key = std::tuple<const Implementation*, const DeviceInfo*, std::vector<double>>;

  const Platform& platform_;
  std::map<Key, OpticalWork> known_;
};

// Null if the implementation was not assessed for that device.
const OpticalOption* optical_option(const Task& task, int variant, const DeviceInfo& device);

// Why optical devices cannot run the task with some of their processors, or nothing.
std::string optical_obstacle(const Task& task);

// For a codelet without an optical implementation.
std::string why_not_optical(const Codelet& codelet, const Catalog& catalog);

// Of one launch over that share of the fields.
struct OpticalLaunch {
  OpticalLaunch(const OpticalOption& option, double share);

  double frames, calibration_frames, filter_bytes;
  double seconds;
};

}  // namespace taskrun
