// Made-up weather from pole to tropics, for standard cases. A column is the same in every run.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codelets/cloudsc/fields.hpp"

namespace taskrun::cloudsc {

// Neighbouring columns are alike, as in a real model.
struct Weather {
  double surface_temperature, surface_pressure;
  double low_cloud, middle_cloud, high_cloud;  // from 0 to 1
  double convection;                           // the same
  double warm_nose;                            // K, above a cold surface
  double land, sunshine;
  double roughness = 1;  // of the noise from cell to cell, which is all of the forcing
};

struct Level {
  double upper, middle, lower;  // shares of the surface pressure
  double cooling;               // share of the surface temperature
};

struct Layer {
  std::array<double, KTYPE + 1> value{};  // of each field that has one for each layer
  std::array<double, species> water{}, water_tendency{};
};

Weather weather_of(std::int64_t column);
// Smooth on the sphere, in radians, and without forcing.
Weather weather_at(double longitude, double latitude);
std::vector<Level> make_levels(std::int64_t count);
Layer make_layer(const Weather& weather, const std::vector<Level>& levels, std::int64_t column,
                 std::int64_t row);

}  // namespace taskrun::cloudsc
