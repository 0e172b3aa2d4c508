#include "codelets/optical/image_correlator.hpp"

#include <numbers>
#include <numeric>
#include <random>

#include "codelets/optical/alignment.hpp"
#include "codelets/optical/fourier_stage.hpp"
#include "devices/optical/camera.hpp"

namespace taskrun::optical {
namespace {

int padding_of(const correlate::Window& window) { return window.is_periodic ? 1 : 2; }

}  // namespace

struct ImageCorrelator::Mounted {
  struct Reference {
    Plane wave;
    Field exact;  // its correlation with the pattern
    Field unlit;
  };

  Plane wanted, shown;
  std::array<Reference, 2> references{};
  double gain = 0;  // of the readings, weighted by the references' exact correlations
};

ImageCorrelator::ImageCorrelator(Device& cpu, const Optics& optics, const correlate::Window& window)
    : cpu_(cpu),
      window_(window),
      modulator_(aligned_modulator(cpu, optics)),
      lens_(cpu, padding_of(window) * window.nx, padding_of(window) * window.ny),
      panel_(modulator_, lens_.x.length(), lens_.y.length()) {}

Plane ImageCorrelator::filter_for(const Field& pattern) const {
  Plane plane(lens_.x.length(), lens_.y.length());
  for (int j = 0; j < window_.height; ++j)
    for (int i = 0; i < window_.width; ++i)
      plane.at((j - window_.above() + plane.rows) % plane.rows,
               (i - window_.left() + plane.columns) % plane.columns) = pattern[window_.tap(j, i)];
  Plane filter = lens_(plane, Direction::direct);
  for (Light& value : filter.values) value = std::conj(value);
  return filter;
}

Plane ImageCorrelator::filtered(const Plane& filter, const Plane& frame) const {
  const Plane spectrum = lens_(frame, Direction::direct);
  Plane product(filter.columns, filter.rows);
  add_products(spectrum.values.data(), filter.values.data(), product.values.data(),
               static_cast<int>(product.values.size()));
  return product;
}

Field ImageCorrelator::expose(const Plane& shown_filter, const Plane& frame) const {
  const Plane behind = filtered(shown_filter, frame);
  const std::vector<double> offsets = offsets_in_a_pixel(modulator_.optics);
  Field intensities(static_cast<size_t>(window_.nx) * window_.ny);
  for (const double down : offsets) {
    const Plane lines = lens_.y.along_columns(scaled_rows(behind, lens_.y.ramp(down)),
                                              Direction::inverse, window_.ny);
    for (const double across : offsets) {
      const Plane light = lens_.x.along_rows(scaled_columns(lines, lens_.x.ramp(across)),
                                             Direction::inverse, window_.nx);
      for (size_t at = 0; at < intensities.size(); ++at)
        intensities[at] +=
            std::norm(light.values[at]) / static_cast<double>(offsets.size() * offsets.size());
    }
  }
  return intensities;
}

Plane ImageCorrelator::framed(const Field& image) const {
  Plane frame(lens_.x.length(), lens_.y.length());
  for (int row = 0; row < window_.ny; ++row)
    std::copy_n(&image[static_cast<size_t>(row) * window_.nx], window_.nx, &frame.at(row, 0));
  return frame;
}

Field ImageCorrelator::exact(const Plane& filter, const Field& image) const {
  const Plane light = lens_(filtered(filter, framed(image)), Direction::inverse);
  Field result;
  for (int row = 0; row < window_.ny; ++row)
    for (int column = 0; column < window_.nx; ++column)
      result.push_back(light.at(row, column).real() / static_cast<double>(light.values.size()));
  return result;
}

// The difference of a pair of frames. The bias and the reference light the padding too.
Field ImageCorrelator::read(const Plane& shown_filter, const Plane& image, const Plane& reference,
                            std::optional<std::uint64_t> noise_key) const {
  Field pair;
  for (const double sign : {1.0, -1.0}) {
    Plane frame = image;
    for (size_t at = 0; at < frame.values.size(); ++at)
      frame.values[at] =
          nearest_amplitude(0.5 + (image.values[at] + sign * reference.values[at]).real() / 4,
                            modulator_.optics.input_levels);
    const Field intensities = expose(shown_filter, frame);
    pair.insert(pair.end(), intensities.begin(), intensities.end());
  }
  if (noise_key) read_out(modulator_.optics, *noise_key, pair);
  const size_t pixels = pair.size() / 2;
  for (size_t at = 0; at < pixels; ++at) pair[at] -= pair[pixels + at];
  pair.resize(pixels);
  return pair;
}

ImageCorrelator::Mounted ImageCorrelator::mount(const Field& pattern) const {
  Mounted mounted{filter_for(pattern), {}};
  const Plane& wanted = mounted.wanted;
  mounted.shown = panel_.show(wanted);
  const auto best = std::max_element(wanted.values.begin(), wanted.values.end(),
                                     [](Light a, Light b) { return std::norm(a) < std::norm(b); });
  const auto [down, across] =
      std::div(static_cast<int>(best - wanted.values.begin()), wanted.columns);
  const Plane dark(wanted.columns, wanted.rows);
  std::array<double, 2> gains{};
  cpu_.share_out(1, 2, [&, down = down, across = across](Device::Piece piece) {
    Mounted::Reference& reference = mounted.references[piece.index];
    reference.wave = dark;
    for (int row = 0; row < dark.rows; ++row)
      for (int column = 0; column < dark.columns; ++column) {
        const double turns = 1.0 * down * row / dark.rows + 1.0 * across * column / dark.columns;
        const Light wave =
            std::polar(1.0, 2 * std::numbers::pi * (turns - static_cast<double>(piece.index) / 4));
        reference.wave.at(row, column) = wave.real();
        if (row < window_.ny && column < window_.nx)
          reference.exact.push_back((*best * wave).real());
      }
    reference.unlit = read(mounted.shown, dark, reference.wave, std::nullopt);
    const Field lit = read(mounted.shown, reference.wave, reference.wave, std::nullopt);
    for (size_t at = 0; at < lit.size(); ++at) gains[piece.index] += lit[at] - reference.unlit[at];
  });
  mounted.gain = (gains[0] + gains[1]) / window_.nx / window_.ny;
  return mounted;
}

std::vector<Result> ImageCorrelator::run(const std::vector<Field>& fields, const Field& pattern) {
  const Mounted filter = mount(pattern);
  const Field of_ones = exact(filter.wanted, Field(fields.front().size(), 1));
  std::vector<Result> results(fields.size());
  cpu_.share_out(1, std::ssize(fields), [&](Device::Piece piece) {
    const Field& field = fields[piece.index];
    const double mean = std::reduce(field.begin(), field.end()) / static_cast<double>(field.size());
    const Anomaly anomaly(field, mean);
    Result& result = results[piece.index];
    result.field.resize(field.size());
    std::uint64_t key = keyed(piece.index, field);
    for (const Mounted::Reference& reference : filter.references) {
      const Field readings = read(filter.shown, framed(anomaly.values), reference.wave, key++);
      for (size_t at = 0; at < field.size() && anomaly.scale > 0 && filter.gain != 0; ++at)
        result.field[at] +=
            reference.exact[at] * (readings[at] - reference.unlit[at]) / filter.gain;
    }
    const Field wanted = exact(filter.wanted, anomaly.values);
    for (size_t at = 0; at < field.size(); ++at) {
      result.deviation.add(result.field[at], wanted[at], 1);
      result.field[at] = anomaly.scale * result.field[at] + mean * of_ones[at];
    }
  });
  return results;
}

// The pattern is not known yet. So one smooths, and one is white.
double ImageCorrelator::probe() {
  const Lens unpadded(cpu_, window_.nx, window_.ny);
  std::vector<Field> images;
  for (const bool is_steep : {true, false}) {
    images.emplace_back();
    for (const Light value : probe_image(unpadded, is_steep).values)
      images.back().push_back(value.real());
  }
  Field pattern(static_cast<size_t>(window_.width) * window_.height, 1);
  std::mt19937_64 source(pattern.size());
  double largest = 0;
  for (int turn = 0; turn < 2; ++turn) {
    for (const Result& result : run(images, pattern))
      largest = std::max(largest, result.deviation.relative());
    for (double& weight : pattern) weight = std::normal_distribution<double>()(source);
  }
  return largest;
}

Implementation correlation_implementation(correlate::Window (*window_of)(const Call&)) {
  return implementation_of(
      {"4f", 0, 1, 2,
       [window_of](const Call& call, const Optics& optics) {
         const correlate::Window window = window_of(call);
         const std::int64_t columns = std::int64_t{padding_of(window)} * window.nx;
         const std::int64_t rows = std::int64_t{padding_of(window)} * window.ny;
         return OpticalWork{
             .obstacle = require_panel(optics, columns, rows,
                                       window.is_periodic ? "" : ", with their padding,"),
             .frames = 4,
             .calibration_frames = 8 + alignment_frames(optics),
             .filter_bytes = filter_bytes(optics, static_cast<double>(columns * rows)),
             .is_filter_data = true};
       },
       [window_of](const Call& call, const Optics& optics, Device& cpu, bool) {
         return std::make_unique<ImageCorrelator>(cpu, optics, window_of(call));
       }});
}

}  // namespace taskrun::optical
