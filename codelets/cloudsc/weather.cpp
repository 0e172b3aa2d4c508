#include "codelets/cloudsc/weather.hpp"

#include <algorithm>
#include <cmath>

namespace taskrun::cloudsc {
namespace {

constexpr double hour = 3600;
constexpr double day = 24 * hour;
constexpr double melting_point = 273.16;

// Between -1 and 1, and the same for the same key.
double noise(std::uint64_t key) {
  key = (key + 1) * 0x9E3779B97F4A7C15U;
  key = (key ^ (key >> 31U)) * 0xD6E8FEB86659FD93U;
  return static_cast<double>(static_cast<std::int64_t>(key ^ (key >> 29U))) * 0x1p-63;
}

double unit_clip(double x) { return std::clamp(x, 0.0, 1.0); }

// 1 at the centre, and 0 from `half_width` away.
double bump(double x, double centre, double half_width) {
  const double distance = (x - centre) * (1 / half_width);
  return std::max(1 - distance * distance, 0.0);
}

double saturation_humidity(double temperature, double pressure) {
  const double share = unit_clip((temperature - 250) * (1.0 / 23));
  const double liquid = share * share;
  const double exponent = (22.587 - 5.085 * liquid) / (temperature + 0.7 - 32.89 * liquid);
  return std::min(380.16 * std::exp(exponent * (temperature - melting_point)) / pressure, 0.04);
}

void add_convection(const Weather& weather, double sigma, double thickness, Layer& layer) {
  const double outflow = weather.convection * bump(sigma, 0.35, 0.15) * thickness;
  layer.value[PMFU] = 0.03 * weather.convection * bump(sigma, 0.6, 0.36);
  layer.value[PMFD] = -0.006 * weather.convection * bump(sigma, 0.8, 0.18);
  layer.value[PLU] = 8e-4 * weather.convection * bump(sigma, 0.55, 0.4);
  layer.value[PLUDE_IN] = 1.5e-9 * outflow;
  layer.value[PSNDE] = 3e-10 * outflow;
}

}  // namespace

Weather weather_of(std::int64_t column) {
  const auto x = static_cast<double>(column);
  const auto system = [&](double length, double phase) {
    return unit_clip(0.15 + 0.9 * std::sin(x / length + phase) + 0.15 * noise(column * 7 + 3));
  };
  const double climate = std::sin(x / 41 + 0.4) * 0.4 + std::sin(x / 263) * 0.6;
  Weather weather{};
  weather.surface_temperature = 279 + 23 * climate + noise(column * 7);
  weather.land = std::sin(x / 13) > 0.4 ? 1 : 0;
  weather.surface_pressure = 101000 + 1500 * std::sin(x / 29) - 4000 * weather.land;
  weather.low_cloud = system(17, 1);
  weather.middle_cloud = system(11, 0.5);
  weather.high_cloud = system(23, 2.5);
  weather.convection = unit_clip(std::sin(x / 7) + climate - 0.3);
  weather.warm_nose = 14 * bump(weather.surface_temperature, 271, 6) * weather.middle_cloud;
  weather.sunshine = unit_clip(std::cos(x / 97));
  return weather;
}

// Fronts lie in the storm tracks, and convection along a wavy equator.
Weather weather_at(double longitude, double latitude) {
  const double from_equator = std::abs(latitude);
  const auto front = [&](double phase) {
    return unit_clip(1.4 * std::sin(5 * longitude - 6 * from_equator + phase) *
                     bump(from_equator, 0.85, 0.45));
  };
  const double tropical = bump(latitude, 0.1 + 0.08 * std::sin(2 * longitude), 0.22) *
                          (0.65 + 0.35 * std::sin(3 * longitude));
  Weather weather{};
  weather.surface_temperature =
      301 - 48 * std::pow(std::sin(latitude), 2) +
      3 * std::sin(5 * longitude - 6 * from_equator) * bump(from_equator, 0.85, 0.45);
  weather.surface_pressure = 101300 - 1200 * front(0);
  weather.low_cloud = front(0.7);
  weather.middle_cloud = std::max(front(0), 0.8 * tropical);
  weather.high_cloud = std::max(front(-0.7), tropical);
  weather.convection = 0.3 * tropical;
  weather.roughness = 0;
  return weather;
}

std::vector<Level> make_levels(std::int64_t count) {
  const auto interface = [count](std::int64_t index) {
    const double eta = static_cast<double>(index) / static_cast<double>(count);
    return eta * eta * eta * (2.7 - 1.7 * eta);  // thin layers at the top and at the ground
  };
  std::vector<Level> levels;
  for (std::int64_t k = 0; k < count; ++k) {
    const double middle = (interface(k) + interface(k + 1)) / 2;
    levels.push_back({interface(k), middle, interface(k + 1), std::pow(middle, 0.185)});
  }
  return levels;
}

Layer make_layer(const Weather& weather, const std::vector<Level>& levels, std::int64_t column,
                 std::int64_t row) {
  const Level& level = levels[row];
  const std::uint64_t key = (column * std::ssize(levels) + row) * 8;
  const double sigma = level.middle;
  const auto ripple = [&](int index) { return weather.roughness * noise(key + index); };
  const double jitter = ripple(0);
  const double pressure = sigma * weather.surface_pressure;
  const double temperature =
      std::max(weather.surface_temperature * level.cooling, 208 + 40 * bump(sigma, 0, 0.02)) +
      weather.warm_nose * bump(sigma, 0.84, 0.1) + 0.2 * jitter;
  const double saturated = saturation_humidity(temperature, pressure);
  const double cloud = unit_clip(1.1 * (weather.low_cloud * bump(sigma, 0.86, 0.08) +
                                        weather.middle_cloud * bump(sigma, 0.58, 0.16) +
                                        weather.high_cloud * bump(sigma, 0.28, 0.08)));
  const double clear_humidity = 0.35 + 0.35 * sigma + 0.3 * std::sqrt(cloud) + 0.05 * jitter;
  const double liquid_share = unit_clip((temperature - 245) * (1.0 / 25));
  const double frozen = unit_clip((melting_point + 2 - temperature - weather.warm_nose) * 0.5);
  const double condensate = cloud * std::min(0.12 * saturated, 6e-4);
  const double falling = 1e-4 * weather.middle_cloud * unit_clip((sigma - 0.5) * 5);

  Layer layer;
  layer.water = {liquid_share * condensate, (1 - liquid_share) * condensate,
                 0.4 * (1 - frozen) * falling, frozen * falling, 0};
  for (int x = 0; x < condensates; ++x)  // with the negative traces that advection leaves
    layer.water_tendency[x] = (0.1 * layer.water[x] + 1e-9 * sigma) * ripple(x + 1) * (1 / hour);
  auto& value = layer.value;
  value[PT] = temperature;
  value[PQ] = sigma < 0.12 ? std::min(3e-6, 0.5 * saturated)
                           : saturated * (cloud + (1 - cloud) * clear_humidity);
  value[PA] = cloud;
  value[PAP] = pressure;
  value[TENDENCY_TMP_T] = jitter * (2 / day);
  value[TENDENCY_TMP_Q] = value[PQ] * (0.02 / hour) * ripple(5);
  value[TENDENCY_TMP_A] = cloud * (0.05 / hour) * ripple(6);
  value[PVERVEL] = sigma * (1.05 - sigma) * (0.5 - 2.5 * cloud + 0.3 * jitter);
  value[PHRSW] = weather.sunshine * (1 + 2 * cloud) * (1 / day);
  value[PHRLW] = -(1.5 + 4 * cloud) * (1 / day);
  value[PSUPSAT] = cloud > 0.9 && jitter > 0.6 ? 0.002 * saturated : 0;
  value[PVFL] = layer.water[liquid] * (0.05 / hour) * jitter;
  value[PVFI] = layer.water[ice] * (0.05 / hour) * jitter;
  add_convection(weather, sigma, (level.lower - level.upper) * weather.surface_pressure, layer);
  return layer;
}

}  // namespace taskrun::cloudsc
