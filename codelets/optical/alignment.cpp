#include "codelets/optical/alignment.hpp"

#include <numeric>
#include <random>

#include "devices/optical/camera.hpp"

namespace taskrun::optical {
namespace {

constexpr int target_size = 32;
constexpr int training_targets = 10;

double between(double first, double last, double progress) {
  return first * std::pow(last / first, progress);
}

Correction annealed(Device& cpu, Optics optics) {
  optics.searches = false;  // it would move the peak by itself
  FilterModulator trial(optics);
  const AlignmentTargets targets(cpu, training_targets, keyed(0, optics.seed));
  std::mt19937_64 source(keyed(1, optics.seed));
  std::normal_distribution<double> normal;
  std::exponential_distribution<double> exponential;
  Correction current, best;
  double current_score = -HUGE_VAL;
  double best_score = -HUGE_VAL;
  for (int step = 0; step < optics.annealing_steps; ++step) {
    const double progress = static_cast<double>(step) / optics.annealing_steps;
    trial.correction = current;
    const double reach = step == 0 ? 0 : between(0.8, 0.01, progress);
    for (double& term : trial.correction.phase) term += reach * normal(source);
    if (optics.filter == Optics::Filter::binary)
      trial.correction.threshold[source() % Zernike().size()] += reach / 4 * normal(source);
    const double score = std::log(targets.peak(trial, step));
    if (score < current_score - between(0.1, 0.0005, progress) * exponential(source)) continue;
    current = trial.correction;
    current_score = score;
    if (score <= best_score) continue;
    best = current;
    best_score = score;
  }
  return best;
}

}  // namespace

AlignmentTargets::AlignmentTargets(Device& cpu, int count, std::uint64_t seed) {
  const Lens lens(cpu, 2 * target_size, 2 * target_size);
  std::mt19937_64 source(seed);
  for (int index = 0; index < count; ++index) {
    Plane target(target_size, target_size);
    for (Light& value : target.values) value = source() % 2 == 0 ? 1 : -1;
    spectra_.push_back(lens(target, Direction::direct));
  }
}

double AlignmentTargets::peak(const FilterModulator& modulator, std::uint64_t key) const {
  const FilterPanel panel(modulator, 2 * target_size, 2 * target_size);
  std::vector<double> peaks;
  for (const Plane& spectrum : spectra_) {
    Plane wanted = spectrum;
    for (Light& value : wanted.values) value = std::conj(value);
    const Plane shown = panel.show(std::move(wanted));
    peaks.push_back(std::norm(std::inner_product(shown.values.begin(), shown.values.end(),
                                                 spectrum.values.begin(), Light())));
  }
  read_out(modulator.optics, key, peaks);
  return std::reduce(peaks.begin(), peaks.end()) / static_cast<double>(peaks.size());
}

double alignment_frames(const Optics& optics) {
  return optics.aberration > 0 ? optics.annealing_steps * training_targets : 0;
}

FilterModulator aligned_modulator(Device& cpu, const Optics& optics) {
  FilterModulator modulator(optics);
  if (alignment_frames(optics) > 0) modulator.correction = annealed(cpu, optics);
  return modulator;
}

}  // namespace taskrun::optical
