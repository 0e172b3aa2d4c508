#include "codelets/optical/fourier_stage.hpp"

#include <numbers>
#include <numeric>
#include <random>

#include "devices/optical/camera.hpp"
#include "graphs/spectra.hpp"

namespace taskrun::optical {
namespace {

int mirrored(int index, int length) { return index == 0 ? 0 : length - index; }

// The transform between the fields and the coefficients of docs/spectral.md.
class AreaEmulation : public Emulation {
 public:
  AreaEmulation(const Call& call, const Optics& optics, Device& cpu, Direction direction)
      : cpu_(cpu),
        direction_(direction),
        nx_(static_cast<int>(call.arguments[0])),
        ny_(static_cast<int>(call.arguments[1])),
        starts_(ellipse_starts(static_cast<int>(call.arguments[2]),
                               static_cast<int>(call.arguments[3]))),
        stage_(cpu, optics, nx_, ny_) {}

  std::vector<Result> run(const std::vector<Field>& fields, const Field&) override {
    std::vector<Result> results(fields.size());
    cpu_.share_out(1, std::ssize(fields), [&](Device::Piece piece) {
      const Field& field = fields[piece.index];
      const std::uint64_t key = keyed(piece.index, field);
      results[piece.index] =
          direction_ == Direction::direct ? direct(field, key) : inverse(field, key);
    });
    return results;
  }

  double probe() override {
    std::vector<Field> fields;
    for (const bool is_steep : {true, false}) {
      const Plane image = probe_image(stage_.lens(), is_steep);
      fields.push_back(direction_ == Direction::direct
                           ? real_parts(image)
                           : coefficients(stage_.lens()(image, Direction::direct)));
    }
    const std::vector<Result> results = run(fields, {});
    return std::max(results[0].deviation.relative(), results[1].deviation.relative());
  }

 private:
  static Field real_parts(const Plane& plane) {
    Field parts;
    for (const Light value : plane.values) parts.push_back(value.real());
    return parts;
  }

  // Calls visit(m, n, the place of its four reals).
  template <class Visit>
  void for_each_wave(const Visit& visit) const {
    for (int m = 0; m + 1 < std::ssize(starts_); ++m)
      for (int at = starts_[m]; at < starts_[m + 1]; at += 4) visit(m, (at - starts_[m]) / 4, at);
  }

  // Of the real and the imaginary parts of the waves along x, without the mean.
  [[nodiscard]] Field coefficients(const Plane& spectrum) const {
    Field all(starts_.back());
    const double scale = 0.5 / nx_ / ny_;
    for_each_wave([&](int m, int n, int at) {
      const Light own = spectrum.at(n, m);
      const Light mirror = std::conj(spectrum.at(mirrored(n, ny_), m));
      auto* const parts = reinterpret_cast<Light*>(&all[at]);
      parts[0] = at == 0 ? 0 : scale * (own + mirror);
      parts[1] = m == 0 ? 0 : Light(0, -scale) * (own - mirror);
    });
    return all;
  }

  [[nodiscard]] Result direct(const Field& field, std::uint64_t key) const {
    const double mean = std::reduce(field.begin(), field.end()) / static_cast<double>(field.size());
    const Anomaly anomaly(field, mean);
    Plane image(nx_, ny_);
    std::copy(anomaly.values.begin(), anomaly.values.end(), image.values.begin());
    Result result{coefficients(stage_.direct(image, key))};
    const Field exact = coefficients(stage_.lens()(image, Direction::direct));
    for_each_wave([&](int m, int n, int first) {
      for (int at = first; at < first + 4; ++at) {
        result.deviation.add(result.field[at], exact[at], (m > 0 ? 2 : 1) * (n > 0 ? 2 : 1));
        result.field[at] *= anomaly.scale;
      }
    });
    result.field[0] = mean;
    return result;
  }

  [[nodiscard]] Result inverse(const Field& field, std::uint64_t key) const {
    Plane spectrum(nx_, ny_);
    for_each_wave([&](int m, int n, int at) {
      const Light of_real(field[at], n == 0 ? 0 : field[at + 1]);
      const Light of_imaginary = m == 0 ? 0 : Light(field[at + 2], n == 0 ? 0 : field[at + 3]);
      for (const auto& [row, value] :
           {std::pair(n, of_real + Light(0, 1) * of_imaginary),
            {mirrored(n, ny_), std::conj(of_real) + Light(0, 1) * std::conj(of_imaginary)}}) {
        spectrum.at(row, m) = value;
        spectrum.at(mirrored(row, ny_), mirrored(m, nx_)) = std::conj(value);
      }
    });
    spectrum.at(0, 0) = 0;
    Result result{real_parts(stage_.inverse(spectrum, key))};
    const Plane exact = stage_.lens()(spectrum, Direction::inverse);
    for (size_t at = 0; at < result.field.size(); ++at) {
      result.deviation.add(result.field[at], exact.values[at].real(), 1);
      result.field[at] += field[0];
    }
    return result;
  }

  Device& cpu_;
  Direction direction_;
  int nx_, ny_;
  std::vector<int> starts_;
  FourierStage stage_;
};

}  // namespace

FourierStage::FourierStage(Device& cpu, const Optics& optics, int columns, int rows)
    : optics_(optics), panels_(optics.input_levels), lens_(cpu, columns, rows) {}

// The two frames differ in one pixel, whose light spreads evenly.
void FourierStage::measure(Plane signal, Light unit, Direction direction, std::uint64_t noise_key,
                           Plane& sum) const {
  constexpr double point = 0.5;
  double largest = 0;
  for (const Light value : signal.values) largest = std::max(largest, std::abs(value));
  if (largest == 0) return;
  const double scale = (1 - point) / largest;
  const Light origin = scale * std::exchange(signal.values.front(), 0);
  for (Light& value : signal.values) value = panels_.show(scale * value);
  const Plane rest = lens_(signal, direction);
  std::vector<double> pair;
  for (const double sign : {1.0, -1.0}) {
    const Light even_light = panels_.show(origin + sign * point * unit);
    for (const Light light : rest.values) pair.push_back(std::norm(light + even_light));
  }
  read_out(optics_, noise_key, pair);
  for (size_t at = 0; at < sum.values.size(); ++at) {
    const double plus = pair[at];
    const double minus = pair[sum.values.size() + at];
    const double size = std::sqrt(std::max((plus + minus) / 2 - point * point, 0.0));
    sum.values[at] += unit * ((plus > minus ? size : plus < minus ? -size : 0) / scale);
  }
}

Plane FourierStage::direct(const Plane& field, std::uint64_t noise_key) const {
  Plane spectrum(field.columns, field.rows);
  for (const bool is_even : {true, false}) {
    Plane part(field.columns, field.rows);
    for (int row = 0; row < field.rows; ++row)
      for (int column = 0; column < field.columns; ++column) {
        const Light mirror = field.at(mirrored(row, field.rows), mirrored(column, field.columns));
        part.at(row, column) = (field.at(row, column) + (is_even ? mirror : -mirror)) / 2.0;
      }
    measure(std::move(part), is_even ? 1 : Light(0, 1), Direction::direct,
            keyed(noise_key, is_even ? 0 : 1), spectrum);
  }
  return spectrum;
}

Plane FourierStage::inverse(const Plane& spectrum, std::uint64_t noise_key) const {
  Plane field(spectrum.columns, spectrum.rows);
  measure(spectrum, 1, Direction::inverse, noise_key, field);
  return field;
}

Implementation area_implementation(Direction direction) {
  const bool is_direct = direction == Direction::direct;
  return implementation_of({"2f", is_direct ? 0 : 1, is_direct ? 1 : 0, std::nullopt,
                            [is_direct](const Call& call, const Optics& optics) {
                              return OpticalWork{
                                  .obstacle = require_panel(optics, std::llround(call.arguments[0]),
                                                            std::llround(call.arguments[1]), ""),
                                  .frames = is_direct ? 4.0 : 2.0};
                            },
                            [direction](const Call& call, const Optics& optics, Device& cpu, bool) {
                              return std::make_unique<AreaEmulation>(call, optics, cpu, direction);
                            }});
}

Plane probe_image(const Lens& lens, bool is_steep) {
  Plane spectrum(lens.x.length(), lens.y.length());
  std::mt19937_64 source(spectrum.values.size());
  std::uniform_real_distribution<double> angle(0, 2 * std::numbers::pi);
  for (int row = 0; row < spectrum.rows; ++row)
    for (int column = row == 0 ? 1 : 0; column < spectrum.columns; ++column) {
      const double wave =
          std::hypot(frequency_at(row, spectrum.rows), frequency_at(column, spectrum.columns));
      spectrum.at(row, column) = std::polar(is_steep ? 1 / (wave * wave) : 1, angle(source));
    }
  Plane image = lens(spectrum, Direction::inverse);
  for (Light& value : image.values) value = value.real();
  return image;
}

}  // namespace taskrun::optical
