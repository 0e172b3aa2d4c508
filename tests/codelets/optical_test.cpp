// The parts of the optical emulator. tests/command/test_optical.py has the errors of whole
// transforms.
#include <numbers>
#include <numeric>
#include <random>

#include "codelets/optical/alignment.hpp"
#include "codelets/optical/harmonic_bases.hpp"
#include "codelets/optical/image_correlator.hpp"
#include "devices/cpu/cpu_device.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using namespace optical;
using std::numbers::pi;
using testing::HasSubstr;

Optics with_filter(Optics::Filter filter, bool searches = true) {
  return {.input_levels = 0,
          .filter = filter,
          .searches = searches,
          .camera_bits = 0,
          .camera_noise = 0};
}

Field noise(size_t size, unsigned seed) {
  std::mt19937 source(seed);
  Field values(size);
  for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(source);
  return values;
}

double correlation_of(Field a, Field b) {
  for (Field* values : {&a, &b}) {
    const double mean =
        std::reduce(values->begin(), values->end()) / static_cast<double>(values->size());
    for (double& value : *values) value -= mean;
  }
  const auto dot = [](const Field& x, const Field& y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  };
  return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

class Optical : public testing::Test {
 protected:
  static constexpr int five_six = 6 * 7 / 2 + 5;  // the filter of m = 5 and n = 6

  [[nodiscard]] double intensity(const Correlator::Response& response, const Field& image) const {
    Plane frame = correlator.frame();
    correlator.draw(frame, 0, [&](int at) { return image[at]; });
    return correlator.expose(response, frame).front();
  }

  [[nodiscard]] Plane shown(const Optics& optics, const Plane& wanted) const {
    const FilterModulator modulator(optics);
    return FilterPanel(modulator, wanted.columns, wanted.rows).show(wanted);
  }

  CpuDevice cpu{{.name = "cpu0"}};
  const Optics ideal = with_filter(Optics::Filter::ideal);
  const SphereShape t15{Grid::named("F16"), 15, 15};
  const std::unique_ptr<Basis> basis = direct_basis(t15);
  const Correlator correlator{cpu, ideal, basis->geometry};
};

TEST_F(Optical, ALensIsAFourierTransformOfAnyLength) {
  for (const int length : {1, 2, 12, 35, 2 * 13, 127, 4 * 59}) {
    Plane light(length / 2 + 1, 3);
    const Field parts = noise(2 * light.values.size(), length);
    for (size_t at = 0; at < light.values.size(); ++at)
      light.values[at] = {parts[2 * at], parts[2 * at + 1]};
    const Plane found =
        CylindricalLens(cpu, length).along_rows(light, spectral::Direction::direct, length);
    for (int k = 0; k < length; ++k) {
      Light sum;
      for (int x = 0; x < light.columns; ++x)
        sum += light.at(2, x) * std::polar(1.0, -2 * pi * (k * x % length) / length);
      EXPECT_LT(std::abs(found.at(2, k) - sum), 1e-12) << length;
    }
  }
}

TEST_F(Optical, TheIdealCorrelatorShowsTheSquareOfACircularCorrelation) {
  constexpr int nx = 14, ny = 9;
  const ImageCorrelator bench(cpu, ideal, {nx, ny, 5, 3, false, true});
  const Field image = noise(size_t{nx} * ny, 1), pattern = noise(15, 2);
  const auto camera = [&](int right, int down, double sign) {
    Plane frame(nx, ny);
    for (int at = 0; at < nx * ny; ++at)
      frame.at((at / nx + down) % ny, (at + right) % nx) = sign * image[at];
    return bench.expose(bench.filter_for(pattern), frame);
  };
  const Field plain = camera(0, 0, 1), shifted = camera(3, 2, 1);
  for (int at = 0; at < nx * ny; ++at) {
    double sum = 0;
    for (int tap = 0; tap < 15; ++tap)
      sum += pattern[tap] *
             image[(at / nx + tap / 5 - 1 + ny) % ny * nx + (at + tap % 5 - 2 + nx) % nx];
    EXPECT_NEAR(plain[at], sum * sum, 1e-12);
    EXPECT_NEAR(shifted[(at / nx + 2) % ny * nx + (at + 3) % nx], plain[at], 1e-12);
  }
  EXPECT_EQ(camera(0, 0, -1), plain);
}

TEST_F(Optical, TilesLeaveAShareOfTheAdvantage) {
  EXPECT_EQ(advantage_of_tiles(1, 1e7), 1);
  EXPECT_EQ(advantage_of_tiles(1e7, 1e7), 0);
  EXPECT_NEAR(advantage_of_tiles(100, 1e7), 5.0 / 7, 1e-15);
}

TEST_F(Optical, MinimumDistanceIsThatOfAFullSearch) {
  std::vector<Light> scattered;
  const Field parts = noise(512, 3);
  for (size_t at = 0; at < parts.size(); at += 2)
    scattered.emplace_back(0.7 * parts[at], 0.7 * parts[at + 1]);
  for (const OperatingCurve& curve : {OperatingCurve({}), OperatingCurve(scattered)}) {
    for (const Light level : curve.levels()) EXPECT_EQ(curve.nearest(level), level);
    const Field wanted = noise(20'000, 4);
    for (size_t at = 0; at < wanted.size(); at += 2) {
      const Light value = Light(wanted[at], wanted[at + 1]) * (at % 8 == 0 ? 10.0 : 1.1);
      ASSERT_EQ(
          curve.nearest(value),
          *std::min_element(curve.levels().begin(), curve.levels().end(), [&](Light a, Light b) {
            return std::norm(a - value) < std::norm(b - value);
          }));
    }
  }
}

TEST_F(Optical, TheSearchNeverLowersTheMatch) {
  for (const int filter : {1, 9, five_six, 135}) {
    const Plane wanted = correlator.filter_for(basis->projection(filter).pattern);
    const double plain =
        match_of(wanted, shown(with_filter(Optics::Filter::one_panel, false), wanted));
    const double searched = match_of(wanted, shown(with_filter(Optics::Filter::one_panel), wanted));
    EXPECT_GE(searched, plain);
    if (filter != five_six) continue;
    EXPECT_NEAR(plain, 0.049, 0.005);
    EXPECT_NEAR(searched, 0.110, 0.01);
  }
}

TEST_F(Optical, EachFilterRecognisesItsHarmonicAmongOthers) {
  const Projection own = basis->projection(five_six);
  const Plane wanted = correlator.filter_for(own.pattern);
  const double unit = correlator.exact(own.pattern, own.references[0])[0].real();
  std::vector<Field> inputs;
  Field squares;
  for (const double amount : noise(200, 5)) {
    Field& input = inputs.emplace_back(noise(own.references[0].size(), 10 + inputs.size()));
    for (double& value : input) value /= 3;  // the report does not say how much it mixed in
    const Light had = correlator.exact(own.pattern, input)[0] / unit;
    for (size_t at = 0; at < input.size(); ++at)
      input[at] +=
          (amount - had.real()) * own.references[0][at] - had.imag() * own.references[1][at];
    ASSERT_NEAR(std::abs(correlator.exact(own.pattern, input)[0] / unit - amount), 0, 1e-12);
    squares.push_back(amount * amount);
  }
  using enum Optics::Filter;
  for (const auto& [optics, least] : {std::pair(with_filter(two_panels), 0.999),
                                      {with_filter(one_panel), 0.98},
                                      {with_filter(one_panel, false), 0.95},
                                      {with_filter(binary), 0.9}}) {
    const Correlator::Response response = correlator.mount(shown(optics, wanted));
    Field seen;
    for (const Field& input : inputs) seen.push_back(intensity(response, input));
    EXPECT_GT(correlation_of(seen, squares), least);
  }
}

TEST_F(Optical, OneUniformFilterIsWrongForTheOtherOrders) {
  const std::unique_ptr<Basis> uniform = astigmatic_basis(t15, true);
  const Correlator processor(cpu, ideal, uniform->geometry);
  const Field field = uniform->probe_field(false);
  Deviation deviation;
  for (int n = 1; n <= 15; ++n) {
    const int zonal = n * (n + 1) / 2;
    const std::vector<Light> found = processor.exact(uniform->projection(zonal).pattern, field);
    for (int m = 0; m <= n; ++m) {
      const Light wanted = processor.exact(uniform->projection(zonal + m).pattern, field)[m];
      EXPECT_NEAR(std::abs(wanted), 1, 1e-12);  // as the probe's are
      deviation.add(found[m].real(), wanted.real(), m == 0 ? 1 : 2);
      deviation.add(found[m].imag(), wanted.imag(), m == 0 ? 1 : 2);
    }
  }
  EXPECT_NEAR(deviation.relative(), 1.3, 0.2);
}

TEST_F(Optical, AReducedGridNeedsItsOwnFilters) {
  const std::unique_ptr<Basis> reduced = direct_basis({Grid::named("O16"), 15, 15});
  const Correlator bench(cpu, ideal, reduced->geometry);
  const Field field = reduced->probe_field(false);
  Deviation deviation;
  for (int n = 1; n <= 15; ++n)
    for (int m = 0; m <= n; ++m) {
      Plane pattern = reduced->projection(n * (n + 1) / 2 + m).pattern;
      const Light wanted = bench.exact(pattern, field)[0];
      for (int row = 0; row < pattern.rows; ++row) {  // as if it were as long as the longest
        const Light first =
            pattern.at(row, 0) * (1.0 * reduced->geometry.lengths[row] / pattern.columns);
        for (int x = 0; x < pattern.columns; ++x)
          pattern.at(row, x) = first * std::polar(1.0, 2 * pi * m * x / pattern.columns);
      }
      const Light found = bench.exact(pattern, field)[0];
      deviation.add(found.real(), wanted.real(), m == 0 ? 1 : 2);
      deviation.add(found.imag(), wanted.imag(), m == 0 ? 1 : 2);
    }
  EXPECT_NEAR(deviation.relative(), 1, 0.25);
}

TEST_F(Optical, ABinaryFilterKeepsFourOverPiSquaredOfThePeak) {
  const Field target = noise(basis->geometry.rows() * size_t{64}, 6);
  Plane pattern(64, basis->geometry.rows());
  std::copy(target.begin(), target.end(), pattern.values.begin());
  Plane phases = correlator.filter_for(pattern);
  const Plane signs = shown(with_filter(Optics::Filter::binary), phases);
  for (Light& value : phases.values) value /= std::abs(value);
  EXPECT_NEAR(
      intensity(correlator.mount(signs), target) / intensity(correlator.mount(phases), target),
      4 / (pi * pi), 0.015);
}

TEST_F(Optical, AnnealingRestoresThePeakOfAnUnevenPanel) {
  const AlignmentTargets unseen(cpu, 5, 77);
  for (const auto& [filter, seeds] :
       {std::pair(Optics::Filter::binary, 5U), {Optics::Filter::two_panels, 1U}}) {
    const double clean = unseen.peak(FilterModulator({.filter = filter}), 0);
    for (unsigned seed = 0; seed < seeds; ++seed) {
      const Optics uneven{.filter = filter, .aberration = 1.5, .seed = seed};
      EXPECT_LT(unseen.peak(FilterModulator(uneven), 0) / clean, 0.3) << seed;
      EXPECT_GT(unseen.peak(aligned_modulator(cpu, uneven), 0) / clean, 0.9) << seed;
    }
  }
}

TEST_F(Optical, AFilterThatMapsToOneLevelIsAnError) {
  Plane wanted(4, 4);
  wanted.at(1, 2) = {0, -1};
  EXPECT_THAT(message_of<InputError>(
                  [&] { return shown(with_filter(Optics::Filter::one_panel, false), wanted); }),
              HasSubstr("blank panel"));
  EXPECT_GT(match_of(wanted, shown(with_filter(Optics::Filter::one_panel), wanted)), 0.8);
}

TEST_F(Optical, ShowsTheFramesThatTheModelCountsAndCalibratesOnce) {
  const SphereShape t7{Grid::named("F8"), 7, 7};
  std::unique_ptr<Basis> bases[]{direct_basis(t7), astigmatic_basis(t7, false),
                                 astigmatic_basis(t7, true), inverse_basis(t7)};
  for (std::unique_ptr<Basis>& one : bases) {
    one->geometry.tile({.most_tiles = 2}, 3);
    const OpticalWork work = one->work({});
    const std::vector<Field> fields(3, one->probe_field(true));
    Projector projector(cpu, {}, std::move(one));
    const std::vector<Result> first = projector.run(fields, {});
    const double frames = work.frames * std::ceil(3.0 / work.tiles);
    EXPECT_EQ(projector.frames_shown(), frames + work.calibration_frames);
    EXPECT_EQ(projector.run(fields, {})[2].field, first[2].field);
    EXPECT_EQ(projector.frames_shown(), 2 * frames + work.calibration_frames);
    EXPECT_NE(first[0].field, first[2].field);  // each has its own noise
  }
}

}  // namespace
}  // namespace taskrun::test
