#include "devices/optical/filter_panel.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <random>

#include "graphs/error.hpp"

namespace taskrun::optical {
namespace {

std::vector<double> surface_of(const Zernike& terms, int columns, int rows) {
  using std::numbers::sqrt2;
  std::vector<double> surface;
  surface.reserve(static_cast<size_t>(columns) * rows);
  for (int row = 0; row < rows; ++row) {
    const double y = sqrt2 * frequency_at(row, rows) / rows;
    for (int column = 0; column < columns; ++column) {
      const double x = sqrt2 * frequency_at(column, columns) / columns;
      const Zernike values{1,
                           2 * x,
                           2 * y,
                           std::sqrt(3.0) * (2 * (x * x + y * y) - 1),
                           std::sqrt(6.0) * 2 * x * y,
                           std::sqrt(6.0) * (x * x - y * y)};
      surface.push_back(std::inner_product(terms.begin(), terms.end(), values.begin(), 0.0));
    }
  }
  return surface;
}

// A seeded mix of the terms, with the root mean square that the optics have.
std::vector<double> aberration_of(const Optics& optics, int columns, int rows) {
  std::mt19937_64 source(optics.seed);
  Zernike terms{};
  for (double& term : terms) term = std::normal_distribution<double>()(source);
  std::vector<double> surface = surface_of(terms, columns, rows);
  const auto count = static_cast<double>(surface.size());
  const double mean = std::reduce(surface.begin(), surface.end()) / count;
  for (double& value : surface) value -= mean;
  const double square = std::inner_product(surface.begin(), surface.end(), surface.begin(), 0.0);
  for (double& value : surface) value *= optics.aberration / std::sqrt(square / count);
  return surface;
}

std::vector<Light> turns_by(const std::vector<double>& angles) {
  std::vector<Light> turns;
  turns.reserve(angles.size());
  for (const double angle : angles) turns.push_back(std::polar(1.0, angle));
  return turns;
}

void turn(Plane& plane, const std::vector<Light>& turns) {
  for (size_t index = 0; index < turns.size(); ++index) plane.values[index] *= turns[index];
}

bool is_blank(const Plane& plane) {
  return std::all_of(plane.values.begin(), plane.values.end(),
                     [&](Light value) { return value == plane.values.front(); });
}

}  // namespace

FilterModulator::FilterModulator(Optics settings)
    : optics(std::move(settings)), pair(optics.filter_levels) {
  if (optics.filter == Optics::Filter::one_panel) curve.emplace(optics.curve);
}

double match_of(const Plane& wanted, const Plane& shown) {
  Light product;
  double wanted_power = 0;
  double shown_power = 0;
  for (size_t index = 0; index < wanted.values.size(); ++index) {
    product += std::conj(wanted.values[index]) * shown.values[index];
    wanted_power += std::norm(wanted.values[index]);
    shown_power += std::norm(shown.values[index]);
  }
  return shown_power > 0 ? std::norm(product) / (wanted_power * shown_power) : 0;
}

double filter_bytes(const Optics& optics, double pixels) {
  const double bits = optics.filter_levels > 0 ? std::ceil(std::log2(optics.filter_levels)) : 64;
  return pixels / 8 * std::array{2 * bits, 8.0, 1.0, 128.0}[static_cast<size_t>(optics.filter)];
}

FilterPanel::FilterPanel(const FilterModulator& modulator, int columns, int rows)
    : modulator_(modulator) {
  if (modulator.optics.aberration == 0) return;
  unevenness_ = turns_by(aberration_of(modulator.optics, columns, rows));
  correction_ = turns_by(surface_of(modulator.correction.phase, columns, rows));
  thresholds_ = surface_of(modulator.correction.threshold, columns, rows);
  for (double& threshold : thresholds_) threshold = std::sin(threshold);
}

Plane FilterPanel::show(Plane wanted) const {
  double largest = 0;
  for (const Light value : wanted.values) largest = std::max(largest, std::norm(value));
  if (largest == 0) return wanted;
  const double scale = 1 / std::sqrt(largest);
  for (Light& value : wanted.values) value *= scale;
  turn(wanted, correction_);
  const Optics::Filter kind = modulator_.optics.filter;
  Plane shown = kind == Optics::Filter::two_panels  ? on_two_panels(wanted)
                : kind == Optics::Filter::one_panel ? on_one_panel(wanted)
                : kind == Optics::Filter::binary    ? in_binary(wanted)
                                                    : wanted;
  if (is_blank(shown) && match_of(wanted, shown) < 0.999)
    throw InputError(
        "a filter maps to a blank panel: all its pixels take the level {:.3g}{:+.3g}i; try another "
        "operating curve, the search, or two panels",
        shown.values.front().real(), shown.values.front().imag());
  turn(shown, unevenness_);
  return shown;
}

Plane FilterPanel::on_two_panels(const Plane& wanted) const {
  const auto [columns, rows] = std::pair(wanted.columns, wanted.rows);
  Samples<double> first(columns, rows);
  for (size_t index = 0; index < wanted.values.size(); ++index)
    first.values[index] = modulator_.pair.amplitude(wanted.values[index]);
  const double crosstalk = modulator_.optics.crosstalk;
  Plane shown(columns, rows);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      double amplitude = first.at(row, column);
      if (crosstalk > 0)
        amplitude += crosstalk * ((first.at((row + 1) % rows, column) +
                                   first.at((row + rows - 1) % rows, column) +
                                   first.at(row, (column + 1) % columns) +
                                   first.at(row, (column + columns - 1) % columns)) /
                                      4 -
                                  amplitude);
      if (amplitude > 0)
        shown.at(row, column) = amplitude * modulator_.pair.phase(wanted.at(row, column));
    }
  }
  return shown;
}

// A complex factor on the filter changes nothing that the system computes.
Plane FilterPanel::on_one_panel(const Plane& wanted) const {
  const OperatingCurve& curve = *modulator_.curve;  // NOLINT(bugprone-unchecked-optional-access)
  const auto mapped = [&](Light factor) {
    Plane shown = wanted;
    for (Light& value : shown.values) value = curve.nearest(factor * value);
    return shown;
  };
  if (!modulator_.optics.searches) return mapped(1);
  constexpr int rotations = 16;
  Plane best;
  double best_match = -1;
  for (const double scale : {1.0, 0.5, 2.0, 4.0, OperatingCurve::reach}) {
    for (int rotation = 0; rotation < rotations; ++rotation) {
      Plane shown = mapped(std::polar(scale, 2 * std::numbers::pi * rotation / rotations));
      const double match = match_of(wanted, shown);
      if (match <= best_match) continue;
      best_match = match;
      best = std::move(shown);
    }
  }
  return best;
}

Plane FilterPanel::in_binary(const Plane& wanted) const {
  Plane shown = wanted;
  for (size_t index = 0; index < shown.values.size(); ++index) {
    Light& value = shown.values[index];
    const double least = thresholds_.empty() ? 0 : thresholds_[index] * std::sqrt(std::norm(value));
    value = value.real() >= least ? 1 : -1;
  }
  return shown;
}

}  // namespace taskrun::optical
