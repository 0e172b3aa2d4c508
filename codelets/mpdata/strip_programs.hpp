// The two kernels of a fused step on a GPU.
#pragma once

#include "codelets/mpdata/bodies.hpp"
#include "codelets/mpdata/step.hpp"
#include "devices/patterns/strip_walk.hpp"

namespace taskrun::mpdata {

using mesh::Wired;

template <Gauge gauge>
struct Correcting {
  using First = Wired<Upwind, psi, flow, mass, star>;
  using Stages = std::conditional_t<
      gauge == Gauge::infinite,
      std::tuple<First, Wired<Centred<gauge>, star, flow, centred>,
                 Wired<Corrective, star, centred, flow, mass, flux>>,
      std::tuple<First, Wired<CentredAndMean, star, flow, centred, mean>,
                 Wired<StandardCorrective, star, centred, mean, flow, mass, flux>>>;
  static constexpr int carried = flow, kept = star;
  static constexpr int window_slices = gauge == Gauge::infinite ? 2 : 3;
  static constexpr int window_of(int array) {
    return array >= star && array <= mean ? array - star : -1;
  }
};

struct Limiting {
  using Stages = std::tuple<Wired<Limiter, psi, star, flux, mass, shares>,
                            Wired<LimitedUpdate, star, flux, shares, mass, next>>;
  static constexpr int carried = flux, kept = -1;
  static constexpr int window_slices = slices[shares];
  static constexpr int window_of(int array) { return array == shares ? 0 : -1; }
};

}  // namespace taskrun::mpdata
