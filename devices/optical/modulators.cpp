#include "devices/optical/modulators.hpp"

#include <algorithm>
#include <array>
#include <numbers>

namespace taskrun::optical {

using std::numbers::pi;

PanelPair::PanelPair(int levels) : levels_(levels) {
  for (int level = 0; level < levels; ++level)
    phases_.push_back(std::polar(1.0, 2 * pi * level / levels));
}

Light PanelPair::phase(Light wanted) const {
  if (wanted == Light()) return 1;
  if (levels_ == 0) return wanted / std::abs(wanted);
  return phases_[std::lround((std::arg(wanted) / (2 * pi) + 1) * levels_) % levels_];
}

OperatingCurve::OperatingCurve(std::vector<Light> levels) : levels_(std::move(levels)) {
  for (int level = static_cast<int>(levels_.size()); level < Optics::curve_levels; ++level) {
    const double t = level / (Optics::curve_levels - 1.0);
    levels_.push_back(std::polar(0.1 + 0.9 * t, pi * t));
  }
  constexpr double side = 2 * reach / cells;
  for (int cell = 0; cell < cells * cells; ++cell) {
    const int row = cell / cells;
    const Light low(cell % cells * side - reach, row * side - reach);
    const std::array corners{low, low + side, low + Light(0, side), low + Light(side, side)};
    const Light central = nearest_of(levels_, low + Light(side, side) / 2.0);
    // What is farther than that one at all corners is so all over the cell.
    for (const Light level : levels_)
      if (std::any_of(corners.begin(), corners.end(), [&](Light corner) {
            return std::norm(level - corner) <= std::norm(central - corner);
          }))
        candidates_.push_back(level);
    starts_.push_back(candidates_.size());
  }
}

Light OperatingCurve::nearest_of(std::span<const Light> some, Light wanted) {
  Light best;
  double least = INFINITY;
  for (const Light level : some) {
    if (std::norm(level - wanted) >= least) continue;
    least = std::norm(level - wanted);
    best = level;
  }
  return best;
}

Light OperatingCurve::nearest(Light wanted) const {
  if (!(std::abs(wanted.real()) < reach && std::abs(wanted.imag()) < reach))
    return nearest_of(levels_, wanted);
  const auto along = [](double part) {
    return std::min(static_cast<int>((part + reach) * (cells / (2 * reach))), cells - 1);
  };
  const int cell = along(wanted.imag()) * cells + along(wanted.real());
  return nearest_of({&candidates_[starts_[cell]], starts_[cell + 1] - starts_[cell]}, wanted);
}

}  // namespace taskrun::optical
