// How the page and the trace name what happened.
#pragma once

#include <span>

#include "runtime/job.hpp"

namespace taskrun {

struct Slice {
  int track = 0;
  int device = 0;
  std::string title{};
  double start = 0, end = 0, bytes = 0, joules = 0;
  bool is_segment = false, is_summary = false;
};

// A device's work, each direction of its link, and the exchanges with other ranks are each a track.
struct Tracks {
  void add(const Decision& decision, std::span<const Event> events);

  std::map<int, std::string> names{};
  std::vector<Slice> slices{};
};

}  // namespace taskrun
