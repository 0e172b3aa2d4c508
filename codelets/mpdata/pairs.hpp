// The stages that share a kernel in a fused step on a GPU.
#pragma once

#include "codelets/mpdata/bodies.hpp"
#include "codelets/mpdata/step.hpp"
#include "devices/patterns/strip_walk.hpp"

namespace taskrun::mpdata {

using mesh::Wired;

struct Correcting {
  using First = Wired<Centred<Gauge::infinite>, star, flow, centred>;
  using Second = Wired<Corrective, star, centred, flow, mass, flux>;
  static constexpr int window_slices = 1;
  static constexpr int window_of(int array) { return array == centred ? 0 : -1; }
};

struct StandardCorrecting {
  using First = Wired<CentredAndMean, star, flow, centred, mean>;
  using Second = Wired<StandardCorrective, star, centred, mean, flow, mass, flux>;
  static constexpr int window_slices = 2;
  static constexpr int window_of(int array) {
    return array == centred ? 0 : array == mean ? 1 : -1;
  }
};

struct Limiting {
  using First = Wired<Limiter, psi, star, flux, mass, shares>;
  using Second = Wired<LimitedUpdate, star, flux, shares, mass, next>;
  static constexpr int window_slices = 2;
  static constexpr int window_of(int array) { return array == shares ? 0 : -1; }
};

}  // namespace taskrun::mpdata
