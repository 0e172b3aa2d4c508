// Fields for runs without input files. They are made up, but have a weather field's look and sizes.
#include <cmath>
#include <numbers>

#include "codelets/spectral/declarations.hpp"
#include "graphs/spectra.hpp"

namespace taskrun::spectral {
namespace {

enum Argument { mean, amplitude, seed, own };

// From -1 to 1, by SplitMix64.
double noise(std::uint64_t key) {
  key = (key + 1) * 0x9e3779b97f4a7c15;
  key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((key ^ (key >> 31)) >> 11) * 0x1p-52 - 1;
}

// Each field is the mean, plus a mix of two patterns with a phase of its own.
using Patterns = std::vector<std::pair<double, double>>;

Patterns red_spectrum(const Call& call) {
  const int truncation = truncation_with(call.extents[0].rows).value();
  Patterns patterns;
  for (std::uint64_t m = 0; m <= static_cast<std::uint64_t>(truncation); ++m) {
    for (std::uint64_t n = m; n <= static_cast<std::uint64_t>(truncation); ++n) {
      const double size = n == 0 ? 0 : 1 / std::pow(static_cast<double>(n + 3), 1.7);
      const std::uint64_t key =
          static_cast<std::uint64_t>(call.arguments[seed]) << 40 | m << 20 | n << 2;
      patterns.emplace_back(size * noise(key), size * noise(key + 1));
      patterns.emplace_back(m == 0 ? 0 : size * noise(key + 2), m == 0 ? 0 : size * noise(key + 3));
    }
  }
  return patterns;
}

// Waves of the orders 4 and 7, as Rossby and Haurwitz's.
Patterns planetary_waves(const Call& call) {
  const Grid grid(call.arguments[own]);
  const std::vector<int> lengths = grid.lengths();
  Patterns patterns;
  for (int row = 0; row < 2 * grid.rows(); ++row) {
    const int north = std::min(row, 2 * grid.rows() - 1 - row);
    const double sine = static_cast<double>(grid.latitudes()[north].sine) * (row == north ? 1 : -1);
    const auto cosine = static_cast<double>(grid.latitudes()[north].cosine);
    const double long_wave = std::pow(cosine, 4) * sine;
    const double short_wave = std::pow(cosine, 7) * sine * sine;
    for (int point = 0; point < lengths[north]; ++point) {
      const double longitude = 2 * std::numbers::pi * point / lengths[north];
      patterns.emplace_back(
          cosine * cosine + long_wave * std::cos(4 * longitude),
          short_wave * std::sin(7 * longitude) + long_wave * std::sin(4 * longitude));
    }
  }
  return patterns;
}

// Not periodic, so that the extension zone has work to do.
Patterns front(const Call& call) {
  const auto width = static_cast<std::int64_t>(call.arguments[own]);
  const std::int64_t height = divide_up(call.extents[0].rows, width);
  Patterns patterns;
  for (std::int64_t row = 0; row < height; ++row) {
    for (std::int64_t column = 0; column < width; ++column) {
      const double x = static_cast<double>(column) / static_cast<double>(width);
      const double y = static_cast<double>(row) / static_cast<double>(height);
      patterns.emplace_back(std::tanh(12 * (0.5 - y + 0.15 * std::sin(8 * x))),
                            0.5 * std::sin(9 * x + 2 * y) * std::cos(7 * y));
    }
  }
  return patterns;
}

template <class Real>
class CaseKernel : public Kernel {
 public:
  CaseKernel(const KernelSetup& setup, Patterns patterns, bool is_spectral)
      : device_(setup.device),
        arguments_(setup.call.arguments.begin(), setup.call.arguments.end()),
        patterns_(std::move(patterns)),
        reals_(setup.layouts[0].rows),
        is_spectral_(is_spectral) {}

  void run(void* const* data, BlockRange fields, Stream) const override {
    device_.share_out(1, fields.size(), [&](Device::Piece piece) {
      const std::int64_t field = fields.first + piece.index;
      const double phase = 0.5 + arguments_[seed] + 0.1 * static_cast<double>(field);
      const double first = arguments_[amplitude] * std::cos(phase);
      const double second = arguments_[amplitude] * std::sin(phase);
      Real* const to = static_cast<Real*>(data[0]) + field * reals_;
      for (std::int64_t at = 0; at < reals_; ++at)
        to[at] = static_cast<Real>((is_spectral_ && at > 0 ? 0 : arguments_[mean]) +
                                   first * patterns_[at].first + second * patterns_[at].second);
    });
  }

 private:
  Device& device_;
  std::vector<double> arguments_;
  Patterns patterns_;
  std::int64_t reals_;
  bool is_spectral_;
};

void add_case(Catalog& catalog, const std::string& name, const std::string& description, Port port,
              std::optional<Parameter> own_parameter, std::string (*validate)(const Call&),
              Patterns (*make)(const Call&)) {
  std::vector<Parameter> parameters{
      {"mean", 280.0, "added to each field"},
      {"amplitude", 30.0, "a factor on the patterns"},
      {"seed", 0.0, "chooses among them", ValueType::integer, {.min = 0, .max = 1e6}}};
  if (own_parameter) parameters.push_back(*own_parameter);
  const auto prepare = [make](const KernelSetup& setup) {
    return with_real(setup.call.precision, [&](auto real) -> std::unique_ptr<Kernel> {
      return std::make_unique<CaseKernel<decltype(real)>>(setup, make(setup.call),
                                                          make == red_spectrum);
    });
  };
  add(catalog, {.name = name,
                .description = description,
                .ports = {std::move(port)},
                .parameters = parameters,
                .validate = validate,
                .implementations = {{DeviceKind::cpu, prepare}}});
}

// Jets that peak below the tropopause, waves on them, and overturning cells. Fields run from the
// top down.
template <class Real>
class WesterliesKernel : public Kernel {
 public:
  explicit WesterliesKernel(const KernelSetup& setup)
      : size_(setup.call.extents[0]), truncation_(truncation_with(size_.rows).value()) {}

  void run(void* const* data, BlockRange fields, Stream) const override {
    for (std::int64_t field = fields.first; field < fields.end; ++field) {
      const double depth = (static_cast<double>(field) + 0.5) / static_cast<double>(size_.points);
      const double jet = 0.3 + std::pow(std::sin(std::numbers::pi * depth), 2);
      const double overturning =
          std::cos(2 * std::numbers::pi * std::max(depth - 0.5, 0.0)) * (depth > 0.4 ? 1 : 0);
      const auto set = [&](int port, int m, int n, double value) {
        if (n <= truncation_)
          first_field<Real>(
              data[port], {field, field},
              size_.rows)[start_of_order(m, truncation_) + std::int64_t{2} * (n - m)] =
              static_cast<Real>(value);
      };
      for (const int port : {0, 1})
        std::fill_n(first_field<Real>(data[port], {field, field}, size_.rows), size_.rows, 0);
      set(0, 0, 1, 2.2e-6 * jet);
      set(0, 0, 3, 6e-6 * jet);
      set(0, 0, 5, -3e-6 * jet);
      set(0, 4, 7, 4e-6 * jet);
      set(0, 5, 8, -3e-6 * jet);
      set(1, 0, 4, 1e-7 * overturning);
      set(1, 5, 7, 2e-7 * overturning);
      set(1, 2, 3, 1e-7);
    }
  }

 private:
  Extent size_;
  int truncation_;
};

std::string require_triangle(const Call& call) {
  return truncation_with(call.extents[0].rows) ? ""
                                               : "a field needs coefficients(truncation) values";
}

}  // namespace

void add_standard_cases(Catalog& catalog) {
  add(catalog,
      {.name = "sh-westerlies",
       .description = "made-up vorticity and divergence of jets with waves, a field for each level",
       .ports = {fields_port("vor", Access::write, {"coefficient"}, ""),
                 fields_port("div", Access::write, {"coefficient"}, "")},
       .validate = require_triangle,
       .implementations = {{DeviceKind::cpu, prepare<WesterliesKernel>}}});
  add_case(catalog, "sh-red-spectrum", "made-up spherical harmonics",
           fields_port("spec", Access::write, {"coefficient"}, ""), {}, require_triangle,
           red_spectrum);
  add_case(
      catalog, "sh-planetary-waves", "made-up fields on a Gaussian grid",
      fields_port("grid", Access::write, {"point"}, ""), grid_parameter(),
      [](const Call& call) {
        return require_size(call, 0, Grid(call.arguments[own]).points(), "grid points",
                            "points(grid)");
      },
      planetary_waves);
  add_case(
      catalog, "bifourier-front", "made-up fields on a limited area",
      fields_port("inner", Access::write, {"y_inner", "x_inner"}, ""),
      Parameter{
          "nx_inner", {}, "points in x", ValueType::integer, {.min = 1, .max = Grid::longest_row}},
      nullptr, front);
}

}  // namespace taskrun::spectral
