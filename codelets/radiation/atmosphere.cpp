#include "codelets/radiation/atmosphere.hpp"

#include "codelets/cloudsc/weather.hpp"
#include "codelets/radiation/signature.hpp"
#include "devices/kernel.hpp"

namespace taskrun::radiation {
namespace {

const Signature& signature() {
  static const Signature own =
      signature_of({}, {temperature, interface_pressure, humidity, cloud_fraction, cloud_liquid,
                        cloud_ice, emissivity, diffuse_albedo, direct_albedo, sun_height});
  return own;
}

template <class Real>
class AtmosphereKernel : public Kernel {
 public:
  explicit AtmosphereKernel(const KernelSetup& setup)
      : layouts_(setup.layouts.begin(), setup.layouts.end()),
        levels_(cloudsc::make_levels(layouts_.front().rows)) {
    for (int port = 0; port < std::ssize(layouts_); ++port)
      port_of_[signature().fields[port]] = port;
  }

  void run(void* const* data, BlockRange blocks, Stream) const override {
    const std::int64_t width = layouts_.front().width;
    for (std::int64_t column = blocks.first * width; column < blocks.end * width; ++column) {
      const auto set = [&](Field field, std::int64_t row, double value) {
        if (const int port = port_of_[field]; data[port] != nullptr)
          static_cast<Real*>(data[port])[layouts_[port].index(row, column)] =
              static_cast<Real>(value);
      };
      const cloudsc::Weather weather = cloudsc::weather_of(column);
      const double albedo = weather.surface_temperature < 265 ? 0.7 : 0.06 + 0.14 * weather.land;
      set(emissivity, 0, 0.99 - 0.03 * weather.land);
      set(diffuse_albedo, 0, albedo);
      set(direct_albedo, 0, albedo * (1.2 - 0.3 * weather.sunshine));
      set(sun_height, 0, weather.sunshine);
      set(interface_pressure, 0, 0);
      for (std::int64_t row = 0; row < std::ssize(levels_); ++row) {
        const cloudsc::Layer layer = cloudsc::make_layer(weather, levels_, column, row);
        set(interface_pressure, row + 1, levels_[row].lower * weather.surface_pressure);
        set(temperature, row, layer.value[cloudsc::PT]);
        set(humidity, row, layer.value[cloudsc::PQ]);
        set(cloud_fraction, row, layer.value[cloudsc::PA]);
        set(cloud_liquid, row, layer.water[cloudsc::liquid]);
        set(cloud_ice, row, layer.water[cloudsc::ice]);
      }
    }
  }

 private:
  std::vector<BlockLayout> layouts_;
  std::vector<cloudsc::Level> levels_;
  std::array<int, field_count> port_of_{};
};

}  // namespace

Codelet atmosphere_codelet() {
  return {
      .name = "radiation-atmosphere",
      .description = "a varied atmosphere with clouds, by day and by night, as input for radiation",
      .ports = signature().ports,
      .fixed_sizes = fixed_sizes(),
      .implementations = {{DeviceKind::cpu, prepare<AtmosphereKernel>}}};
}

}  // namespace taskrun::radiation
