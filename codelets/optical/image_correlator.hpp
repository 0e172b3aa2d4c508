// A 4f correlator whose camera reads the whole output plane.
//
// It recovers signs as a Projector does. Its references are the cosine and the sine of the wave
// that the filter passes best, of which one is bright at every pixel.
#pragma once

#include "codelets/correlate/window.hpp"
#include "codelets/optical/emulation.hpp"
#include "codelets/optical/lens.hpp"
#include "devices/optical/filter_panel.hpp"

namespace taskrun::optical {

class ImageCorrelator : public Emulation {
 public:
  ImageCorrelator(Device& cpu, const Optics& optics, const correlate::Window& window);

  std::vector<Result> run(const std::vector<Field>& fields, const Field& pattern) override;
  double probe() override;

  [[nodiscard]] Plane filter_for(const Field& pattern) const;
  // The intensities at the camera, at each of an image's pixels.
  [[nodiscard]] Field expose(const Plane& shown_filter, const Plane& frame) const;

 private:
  struct Mounted;

  [[nodiscard]] Plane filtered(const Plane& filter, const Plane& frame) const;
  [[nodiscard]] Field exact(const Plane& filter, const Field& image) const;
  [[nodiscard]] Plane framed(const Field& image) const;
  [[nodiscard]] Field read(const Plane& shown_filter, const Plane& image, const Plane& reference,
                           std::optional<std::uint64_t> noise_key) const;
  [[nodiscard]] Mounted mount(const Field& pattern) const;

  Device& cpu_;
  correlate::Window window_;
  FilterModulator modulator_;
  Lens lens_;
  FilterPanel panel_;
};

// Of `correlate`.
Implementation correlation_implementation(correlate::Window (*window_of)(const Call&));

}  // namespace taskrun::optical
