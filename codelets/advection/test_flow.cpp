#include "codelets/advection/test_flow.hpp"

#include <cmath>
#include <numbers>

#include "devices/device.hpp"

namespace taskrun::advection {
namespace {

using std::numbers::pi;

struct Levels {
  static constexpr double lid = 2000;  // m

  explicit Levels(std::int64_t count) : top(count - 1) {}

  static double density(double height) { return 1.2 * std::exp(-height / 8000); }
  [[nodiscard]] double face(std::int64_t k) const {
    const double s = static_cast<double>(k) / static_cast<double>(top);
    return lid * (s - 0.3 * s * (1 - s));
  }
  [[nodiscard]] double centre(std::int64_t k) const {
    return k == 0 ? -face(1) / 2 : (face(k - 1) + face(k)) / 2;
  }
  // Of a square metre of the cells of u and of w.
  [[nodiscard]] double mass(std::int64_t k) const {
    return density(centre(k)) * (face(k) - face(k - 1));
  }
  [[nodiscard]] double mass_at_face(std::int64_t k) const {
    return density(face(k)) * (centre(k + 1) - centre(k));
  }
  [[nodiscard]] double arch(std::int64_t k) const {
    return k == top ? 0 : std::sin(pi * face(k) / lid);
  }

  std::int64_t top;
};

template <class Real>
class ProfilesKernel : public Kernel {
 public:
  explicit ProfilesKernel(const KernelSetup& setup)
      : layout_(setup.layouts.front()), levels_(layout_.points) {}

  void run(void* const* data, BlockRange blocks, Stream) const override {
    const std::int64_t first = blocks.first * layout_.width;
    for (std::int64_t k = first; k < first + layout_.elements(blocks); ++k) {
      const double a = k > 0 ? 1 / (4 * levels_.mass(k)) : 0;
      const double b = k > 0 && k < levels_.top ? 1 / (4 * levels_.mass_at_face(k)) : 0;
      const std::array values{
          a * Levels::density(levels_.face(k - 1)), a * Levels::density(levels_.face(k)),
          b * Levels::density(levels_.centre(k)), b * Levels::density(levels_.centre(k + 1))};
      for (size_t port = 0; port < values.size(); ++port)
        static_cast<Real*>(data[port])[k] = static_cast<Real>(values[port]);
    }
  }

 private:
  BlockLayout layout_;
  Levels levels_;
};

// The winds come from two stream functions, each a pattern in x and y times an arch in z.
template <class Real>
class FlowKernel : public Kernel {
 public:
  explicit FlowKernel(const KernelSetup& setup)
      : device_(setup.device),
        dx_(setup.call.arguments[0]),
        dy_(setup.call.arguments[1]),
        nx_(setup.layouts.front().points),
        nz_(std::llround(setup.call.arguments[2])),
        ny_(setup.layouts.front().rows / nz_) {
    const Levels levels(nz_);
    for (std::int64_t k = 0; k < nz_; ++k) {
      const std::int64_t above_ground = std::max<std::int64_t>(k, 1);
      by_level_.push_back(
          {(levels.arch(above_ground) - levels.arch(above_ground - 1)) / levels.mass(above_ground),
           levels.arch(k) / Levels::density(levels.face(k)),
           std::cos(pi * levels.centre(k) / Levels::lid), levels.centre(k) / 1000});
    }
  }

  void run(void* const* data, BlockRange planes, Stream) const override {
    device_.share_out(1, planes.size(), [&](Device::Piece piece) {
      for (std::int64_t y = 0; y < ny_; ++y) fill_line(data, planes.first + piece.index, y);
    });
  }

 private:
  struct Level {
    double shear, lift, wave, background;
  };

  void fill_line(void* const* data, std::int64_t x, std::int64_t y) const {
    const double x_step = 2 * pi / static_cast<double>(nx_);
    const double y_step = 2 * pi / static_cast<double>(ny_);
    const double xi = x_step * static_cast<double>(x);
    const double eta = y_step * static_cast<double>(y);
    const auto p = [&](double at) { return 3000 * std::sin(at + x_step / 2 + 1) * std::cos(eta); };
    const auto q = [&](double at) {
      return 2000 * std::cos(2 * xi) * std::sin(at + y_step / 2 + 2);
    };
    const std::array patterns{p(xi), q(eta),
                              (p(xi - x_step) - p(xi)) / dx_ + (q(eta - y_step) - q(eta)) / dy_,
                              std::sin(xi + 2 * eta)};
    for (std::int64_t k = 0; k < nz_; ++k) {
      const Level& level = by_level_[k];
      const std::array values{5 + patterns[0] * level.shear, -3 + patterns[1] * level.shear,
                              patterns[2] * level.lift,
                              patterns[3] * level.wave + level.background};
      for (size_t port = 0; port < values.size(); ++port)
        if (data[port] != nullptr)
          static_cast<Real*>(data[port])[(x * ny_ + y) * nz_ + k] = static_cast<Real>(values[port]);
    }
  }

  Device& device_;
  double dx_, dy_;
  std::int64_t nx_, nz_, ny_;
  std::vector<Level> by_level_;
};

std::string validate_flow(const Call& call) {
  return call.extents.front().rows % std::llround(call.arguments[2]) == 0
             ? ""
             : "nz must be the fields' number of levels";
}

std::string validate_profiles(const Call& call) {
  return call.extents.front().points >= 2 ? "" : "there must be at least two levels";
}

}  // namespace

Port field_port(std::string name, Access access, std::string unit, std::string description) {
  return {.name = std::move(name),
          .access = access,
          .dimensions = std::vector<std::string>{"y", "z", "x"},
          .unit = std::move(unit),
          .description = std::move(description),
          .reach = access == Access::read ? Reach::halo : Reach::own_tile,
          .halo = access == Access::read ? 1 : 0,
          .wraps = access == Access::read};
}

Port profile_port(std::string name, Access access) {
  const std::string description =
      std::string("factor of the flux ") + (name.back() == '1' ? "from below" : "to above") +
      (name.front() == 'a' ? ", at the centres" : ", at the levels of w");
  return {.name = std::move(name),
          .access = access,
          .dimensions = std::vector<std::string>{"z"},
          .unit = "m-1",
          .description = description,
          .reach = access == Access::read ? Reach::whole : Reach::own_tile};
}

std::vector<Parameter> spacings() {
  return {{"dx", {}, "the spacing in x, in metres", ValueType::real, above_zero},
          {"dy", {}, "the same in y", ValueType::real, above_zero}};
}

void add_test_flow(Catalog& catalog) {
  std::vector<Port> profiles, fields;
  for (const char* const name : {"a1", "a2", "b1", "b2"})
    profiles.push_back(profile_port(name, Access::write));
  for (const char* const name : {"u", "v", "w", "theta"})
    fields.push_back(field_port(name, Access::write, "", ""));
  fields.back().is_optional = true;
  std::vector<Parameter> parameters = spacings();
  parameters.push_back({"nz", {}, "levels", ValueType::integer, {.min = 2}});
  add(catalog, {.name = "pw-test-levels",
                .description = "the factors of made-up levels up to 2 km",
                .ports = profiles,
                .validate = validate_profiles,
                .implementations = {{DeviceKind::cpu, prepare<ProfilesKernel>}}});
  add(catalog, {.name = "pw-test-flow",
                .description = "a made-up flow without divergence on those levels, and a scalar",
                .ports = fields,
                .parameters = parameters,
                .validate = validate_flow,
                .implementations = {{DeviceKind::cpu, prepare<FlowKernel>}},
                .takes_fields = true});
}

}  // namespace taskrun::advection
