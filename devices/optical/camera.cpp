#include "devices/optical/camera.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

namespace taskrun::optical {

std::uint64_t keyed(std::uint64_t key, std::uint64_t number) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  return (std::rotl(key, 29) + number + 1) * golden_ratio;
}

std::uint64_t keyed(std::uint64_t key, std::span<const double> data) {
  for (const double value : data) key = keyed(key, std::bit_cast<std::uint64_t>(value));
  return key;
}

void read_out(const Optics& optics, std::uint64_t key, std::span<double> intensities) {
  const double full_scale = *std::max_element(intensities.begin(), intensities.end());
  if (optics.camera_noise > 0) {
    std::mt19937_64 source(keyed(key, optics.seed));
    std::normal_distribution<double> noise;
    for (double& value : intensities)
      value = std::clamp(value + optics.camera_noise * full_scale * noise(source), 0.0, full_scale);
  }
  if (optics.camera_bits == 0 || full_scale == 0) return;
  const double step = full_scale / (std::exp2(optics.camera_bits) - 1);
  for (double& value : intensities) value = step * std::round(value / step);
}

std::vector<double> offsets_in_a_pixel(const Optics& optics) {
  std::vector<double> offsets(optics.camera_samples);
  for (int index = 0; index < optics.camera_samples; ++index)
    offsets[index] = (index + 0.5) / optics.camera_samples - 0.5;
  return offsets;
}

}  // namespace taskrun::optical
