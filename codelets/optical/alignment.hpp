// Calibration in place: finds the correction for an uneven filter panel from camera readings alone.
#pragma once

#include "codelets/optical/lens.hpp"
#include "devices/optical/filter_panel.hpp"

namespace taskrun::optical {

// Random targets of 32 x 32 signs, and their correlation peaks through filters of 64 x 64 pixels.
class AlignmentTargets {
 public:
  AlignmentTargets(Device& cpu, int count, std::uint64_t seed);

  // The mean of the camera's readings.
  [[nodiscard]] double peak(const FilterModulator& modulator, std::uint64_t key) const;

 private:
  std::vector<Plane> spectra_;
};

double alignment_frames(const Optics& optics);

// With the correction that simulated annealing finds, if the panel is uneven.
FilterModulator aligned_modulator(Device& cpu, const Optics& optics);

}  // namespace taskrun::optical
