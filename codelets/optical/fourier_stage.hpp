// The 2f stage: one lens gives the bi-Fourier transform of a whole field.
//
// Two panels show a signal whose transform is real, or imaginary, once with a point of light added
// at its origin and once with that point negated. The two readings give each sample's size and
// sign.
#pragma once

#include "codelets/optical/emulation.hpp"
#include "codelets/optical/lens.hpp"
#include "devices/optical/modulators.hpp"

namespace taskrun::optical {

class FourierStage {
 public:
  FourierStage(Device& cpu, const Optics& optics, int columns, int rows);

  [[nodiscard]] const Lens& lens() const { return lens_; }
  // Neither scales. The first takes a real field in four frames, and the second gives one in two.
  [[nodiscard]] Plane direct(const Plane& field, std::uint64_t noise_key) const;
  [[nodiscard]] Plane inverse(const Plane& spectrum, std::uint64_t noise_key) const;

 private:
  // Adds the transform, which must be a real multiple of `unit` everywhere.
  void measure(Plane signal, Light unit, Direction direction, std::uint64_t noise_key,
               Plane& sum) const;

  Optics optics_;
  PanelPair panels_;
  Lens lens_;
};

// Of `bifourier-direct` or `bifourier-inverse`.
Implementation area_implementation(Direction direction);

// A real periodic field without a mean, with a steep spectrum or a white one.
Plane probe_image(const Lens& lens, bool is_steep);

}  // namespace taskrun::optical
