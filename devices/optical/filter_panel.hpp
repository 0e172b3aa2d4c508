// From the filter that is wanted to the one that the light meets.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "devices/optical/modulators.hpp"

namespace taskrun::optical {

// Of the piston, two tilts, defocus and two astigmatisms, on the disc that encloses a filter.
using Zernike = std::array<double, 6>;

struct Correction {
  Zernike phase{};      // is added to the wanted one
  Zernike threshold{};  // of a binary filter
};

// The hardware in the filter's plane, for filters of any size.
struct FilterModulator {
  explicit FilterModulator(Optics settings);

  Optics optics;
  PanelPair pair;
  std::optional<OperatingCurve> curve;
  Correction correction{};
};

// |<G, H>|^2 / (|G|^2 |H|^2)
double match_of(const Plane& wanted, const Plane& shown);

// That a filter of so many pixels takes in the cache.
double filter_bytes(const Optics& optics, double pixels);

class FilterPanel {
 public:
  // The modulator must outlive it.
  FilterPanel(const FilterModulator& modulator, int columns, int rows);

  // Scales the filter to a largest modulus of 1 first. Throws InputError if the panel is then
  // blank.
  [[nodiscard]] Plane show(Plane wanted) const;

 private:
  [[nodiscard]] Plane on_two_panels(const Plane& wanted) const;
  [[nodiscard]] Plane on_one_panel(const Plane& wanted) const;
  [[nodiscard]] Plane in_binary(const Plane& wanted) const;

  const FilterModulator& modulator_;
  // All are empty for an even panel.
  std::vector<Light> unevenness_, correction_;
  std::vector<double> thresholds_;
};

}  // namespace taskrun::optical
