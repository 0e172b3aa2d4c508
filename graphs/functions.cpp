#include "graphs/functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "graphs/spectra.hpp"

namespace taskrun {
namespace {

bool is_truncation(double value) {
  return value >= 0 && value <= most_truncation + 1 && value == std::floor(value);
}

template <Grid::Kind kind>
double grid_of(double rows, double) {
  const std::optional<Grid> grid = Grid::of(kind, rows);
  return grid ? grid->number() : NAN;
}

template <auto fact>
double fact_of(double number, double) {
  const std::optional<Grid> grid = Grid::from_number(number);
  return grid ? static_cast<double>((*grid.*fact)()) : NAN;
}

double rings(double number, double) { return 2 * fact_of<&Grid::rows>(number, 0); }

double coefficients(double truncation, double) {
  if (!is_truncation(truncation)) return NAN;
  return static_cast<double>(coefficients_of(static_cast<int>(truncation)));
}

double waves(double number, double truncation) {
  const std::optional<Grid> grid = Grid::from_number(number);
  if (!grid || !is_truncation(truncation)) return NAN;
  return static_cast<double>(FourierLayout(*grid, static_cast<int>(truncation)).reals);
}

double ellipse(double mmax, double nmax) {
  if (!is_truncation(mmax) || !is_truncation(nmax)) return NAN;
  return ellipse_starts(static_cast<int>(mmax), static_cast<int>(nmax)).back();
}

constexpr std::array<Function, 13> all{
    {{"min", 2, [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }},
     {"max", 2, [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }},
     {"floor", 1, [](double a, double) { return std::floor(a); }},
     {"or_else", 2, [](double a, double b) { return std::isnan(a) ? b : a; }},
     {"octahedral", 1, grid_of<Grid::Kind::octahedral>},
     {"classic", 1, grid_of<Grid::Kind::classic>},
     {"full", 1, grid_of<Grid::Kind::full>},
     {"usual_truncation", 1, fact_of<&Grid::usual_truncation>},
     {"rings", 1, rings},
     {"points", 1, fact_of<&Grid::points>},
     {"coefficients", 1, coefficients},
     {"waves", 2, waves},
     {"ellipse", 2, ellipse}}};

}  // namespace

std::span<const Function> functions() { return all; }

}  // namespace taskrun
