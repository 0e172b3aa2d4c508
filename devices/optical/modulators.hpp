// Spatial light modulators: what a pixel shows when it is asked for a value.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "devices/optical/plane.hpp"
#include "graphs/optics.hpp"

namespace taskrun::optical {

// Even steps from 0 to 1; any value for no levels.
inline double nearest_amplitude(double wanted, int levels) {
  constexpr double rounder = 0x1.8p52;  // unlike std::round, a sum with it needs no call
  return levels == 0 ? wanted : (wanted * (levels - 1) + rounder - rounder) / (levels - 1);
}

// An amplitude panel that is imaged onto a phase panel, each with even steps.
class PanelPair {
 public:
  explicit PanelPair(int levels);

  [[nodiscard]] double amplitude(Light wanted) const {
    const double square = wanted.real() * wanted.real() + wanted.imag() * wanted.imag();
    if (levels_ > 0 && 4 * square * levels_ * levels_ < 1) return 0;  // as most of a filter is
    return nearest_amplitude(std::sqrt(square), levels_);
  }
  [[nodiscard]] Light phase(Light wanted) const;
  [[nodiscard]] Light show(Light wanted) const { return amplitude(wanted) * phase(wanted); }

 private:
  int levels_;
  std::vector<Light> phases_;
};

// One panel, whose levels couple amplitude and phase.
class OperatingCurve {
 public:
  // The largest modulus that a search asks for.
  static constexpr double reach = 8;

  // Without levels, the assumed curve.
  explicit OperatingCurve(std::vector<Light> levels);

  [[nodiscard]] std::span<const Light> levels() const { return levels_; }
  // The level at the minimum Euclidean distance.
  [[nodiscard]] Light nearest(Light wanted) const;

 private:
  static constexpr int cells = 128;  // along each side of the square that holds the reach

  static Light nearest_of(std::span<const Light> some, Light wanted);

  std::vector<Light> levels_;
  // The levels that are the nearest anywhere in a cell, and where each cell's start.
  std::vector<Light> candidates_;
  std::vector<size_t> starts_{0};
};

}  // namespace taskrun::optical
