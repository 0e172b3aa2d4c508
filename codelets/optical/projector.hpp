// Projects real images on a basis with a correlator, whose camera loses sign and phase.
//
// The input panel shows 1/2 + a/4 + q/4 and then 1/2 + a/4 - q/4, for an image a and a reference q.
// The difference of the two readings, less that without an image, is linear in a. Measuring it once
// with the references as images gives the system that turns later readings into projections.
#pragma once

#include <atomic>

#include "codelets/optical/correlator.hpp"
#include "codelets/optical/emulation.hpp"
#include "devices/optical/filter_panel.hpp"

namespace taskrun::optical {

// The share of the optical lead over an FFT that remains with so many tiles.
inline double advantage_of_tiles(double tiles, double pixels) {
  return 1 - std::log(tiles) / std::log(pixels);
}

// What one filter measures.
struct Projection {
  struct Target {
    int wave;             // 0 in a 4f correlator
    int real, imaginary;  // their places in the output; -1 for a projection that is real
    double weight;        // in the norm
  };

  Plane pattern;
  std::vector<Image> references;  // one or two, of any scale
  std::vector<Target> targets;
};

class Basis {
 public:
  virtual ~Basis() = default;

  Geometry geometry;
  int filters = 0;
  int real_filters = 0;  // among those, with one reference
  std::int64_t outputs = 0;

  [[nodiscard]] virtual Projection projection(int filter) const = 0;
  // The mean is handled digitally.
  [[nodiscard]] virtual std::pair<Anomaly, double> image_and_mean(const Field& field) const = 0;
  virtual void add_mean(double mean, Field& output) const = 0;
  // With a steep spectrum, or a white one.
  [[nodiscard]] virtual Field probe_field(bool is_steep) const = 0;

  // All but the error.
  [[nodiscard]] OpticalWork work(const Optics& optics) const;
};

class Projector : public Emulation {
 public:
  Projector(Device& cpu, const Optics& optics, std::unique_ptr<const Basis> basis);

  std::vector<Result> run(const std::vector<Field>& fields, const Field&) override;
  double probe() override;

  // So far, with those for calibration.
  [[nodiscard]] std::int64_t frames_shown() const { return frames_; }

 private:
  // By reference, and then by tile and target.
  using Readings = std::vector<std::vector<double>>;

  // All that is measured once for a filter.
  struct Calibration {
    Readings unlit;
    std::vector<Readings> lit;              // by the reference that is the image
    std::vector<std::vector<Light>> exact;  // the same, and then by wave

    [[nodiscard]] Light solve(const Readings& readings, size_t at,
                              const Projection::Target& target) const;
  };
  struct Cached {
    Plane shown;  // while the emulator has room for it
    Calibration calibration;
  };
  struct Mounted {
    Projection projection;
    Correlator::Response response;
  };

  Readings read(const Mounted& filter, std::span<const Image* const> images,
                std::optional<std::uint64_t> noise_key);
  Calibration calibrate(const Mounted& filter);
  // Gives the deviation of each image.
  std::vector<Deviation> project(int filter, const std::vector<Anomaly>& images,
                                 const std::vector<std::uint64_t>& keys,
                                 std::vector<Field>* outputs);

  Device& cpu_;
  std::unique_ptr<const Basis> basis_;
  FilterModulator modulator_;
  Correlator correlator_;
  FilterPanel panel_;
  std::vector<Cached> cache_;  // by filter
  std::atomic<std::int64_t> frames_ = 0;
};

}  // namespace taskrun::optical
