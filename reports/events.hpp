// How the page and the trace name what happened.
#pragma once

#include "runtime/job.hpp"

namespace taskrun {

// A device's work, and each direction of its link, is a track.
int track_of(const Event& event);
std::string track_name(const Platform& platform, int track);

std::string event_title(const Decision& decision, const Event& event);

}  // namespace taskrun
