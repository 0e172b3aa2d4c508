#include "codelets/optical/lens.hpp"

#include <numbers>

#include "devices/choose_runner.hpp"

namespace taskrun::optical {
namespace {

void focus(LensWork work) {
  struct alignas(64) Number {
    double parts[16];
  };
  std::vector<Number> room(work.fft.length + work.fft.spare);
  work.room = room.data();
  TASKRUN_CPU_RUNNER(focus, double)(work);
}

}  // namespace

CylindricalLens::CylindricalLens(Device& cpu, int length) : ffts_(cpu), fft_(ffts_.fft(length)) {}

Plane CylindricalLens::along_rows(const Plane& light, Direction direction, int kept) const {
  Plane result(kept, light.rows);
  focus({fft_,
         direction,
         light.rows,
         light.values.data(),
         {light.columns, light.columns, 1},
         result.values.data(),
         {kept, kept, 1},
         nullptr});
  return result;
}

Plane CylindricalLens::along_columns(const Plane& light, Direction direction, int kept) const {
  Plane result(light.columns, kept);
  focus({fft_,
         direction,
         light.columns,
         light.values.data(),
         {light.rows, 1, light.columns},
         result.values.data(),
         {kept, 1, light.columns},
         nullptr});
  return result;
}

std::vector<Light> CylindricalLens::ramp(double place) const {
  std::vector<Light> factors(length());
  for (int index = 0; index < length(); ++index) {
    const double turns = std::fmod(frequency_at(index, length()) * place, length()) / length();
    factors[index] = std::polar(1.0 / length(), 2 * std::numbers::pi * turns);
  }
  return factors;
}

void add_products(const Light* a, const Light* b, Light* sums, int count) {
  static const auto add = TASKRUN_CPU_RUNNER(add_products, double);
  add(reinterpret_cast<const double*>(a), reinterpret_cast<const double*>(b),
      reinterpret_cast<double*>(sums), count);
}

Plane scaled_rows(Plane plane, const std::vector<Light>& factors) {
  for (int row = 0; row < plane.rows; ++row)
    for (int column = 0; column < plane.columns; ++column) plane.at(row, column) *= factors[row];
  return plane;
}

Plane scaled_columns(Plane plane, const std::vector<Light>& factors) {
  for (int row = 0; row < plane.rows; ++row)
    for (int column = 0; column < plane.columns; ++column) plane.at(row, column) *= factors[column];
  return plane;
}

}  // namespace taskrun::optical
