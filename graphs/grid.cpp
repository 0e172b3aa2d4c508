#include "graphs/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>
#include <numeric>

#include "graphs/error.hpp"

namespace taskrun {
namespace {

// A grid's number is its kind times this, plus its rows. Other grids add a hash of their lengths,
// which is the same in every process.
constexpr std::int64_t kind_step = 1'000'000'000;
constexpr std::int64_t first_other = static_cast<int>(Grid::Kind::other) * kind_step;
constexpr std::string_view letters = " OFN";

std::mutex tables_mutex;

std::map<std::int64_t, std::vector<int>>& other_grids() {
  static std::map<std::int64_t, std::vector<int>> known;
  return known;
}

std::int64_t remember(std::vector<int> lengths) {
  constexpr std::uint64_t fnv_prime = 0x100000001b3;
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const int length : lengths) hash = (hash ^ length) * fnv_prime;
  const auto number = first_other + static_cast<std::int64_t>(hash % (std::uint64_t{1} << 52));
  const std::scoped_lock lock(tables_mutex);
  other_grids().emplace(number, std::move(lengths));
  return number;
}

// Newton's method on the Legendre polynomial of degree 2 rows, from Tricomi's estimate.
std::vector<Latitude> find_latitudes(int rows) {
  const int degree = 2 * rows;
  std::vector<long double> ratios(degree + 1);
  for (int n = 2; n <= degree; ++n) ratios[n] = static_cast<long double>(n - 1) / n;
  std::vector<Latitude> latitudes;
  for (int row = 0; row < rows; ++row) {
    long double x = (1 - (degree - 1) / (8 * std::pow(static_cast<long double>(degree), 3))) *
                    std::cos(std::numbers::pi_v<long double> * (row + 0.75L) / (degree + 0.5L));
    long double slope = 0;
    for (long double change = 1; std::abs(change) > 1e-18L; x -= change) {
      long double below = 1;
      long double value = x;
      for (int n = 2; n <= degree; ++n)
        below = std::exchange(value, x * value + ratios[n] * (x * value - below));
      slope = degree * (below - x * value) / ((1 - x) * (1 + x));
      change = value / slope;
    }
    const long double cosine_squared = (1 - x) * (1 + x);
    latitudes.push_back({x, std::sqrt(cosine_squared), 1 / (cosine_squared * slope * slope)});
  }
  return latitudes;
}

}  // namespace

double Latitude::degrees() const {
  return static_cast<double>(std::atan2(sine, cosine) * 180 / std::numbers::pi_v<long double>);
}

std::optional<Grid> Grid::of(Kind kind, double rows) {
  if (!(rows >= 1 && rows <= most_rows) || rows != std::floor(rows)) return std::nullopt;
  if (kind == Kind::classic && classic_lengths(static_cast<int>(rows)).empty()) return std::nullopt;
  return Grid(static_cast<double>(static_cast<int>(kind) * kind_step) + rows);
}

std::optional<Grid> Grid::from_number(double number) {
  if (!(number > kind_step && number < 0x1p53) || number != std::floor(number)) return std::nullopt;
  const Grid grid(number);
  if (grid.kind() != Kind::other) return of(grid.kind(), grid.rows());
  const std::scoped_lock lock(tables_mutex);
  return other_grids().contains(grid.number_) ? std::optional(grid) : std::nullopt;
}

Grid Grid::named(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of(" \t"), name.size()));
  name = name.substr(0, name.find_last_not_of(" \t") + 1);
  const size_t letter =
      name.empty() ? letters.npos : letters.find(static_cast<char>(std::toupper(name[0])));
  unsigned rows = 0;
  const char* const end = name.data() + name.size();
  if (letter == letters.npos || name.size() < 2 ||
      std::from_chars(name.data() + 1, end, rows).ptr != end)
    throw InputError(
        "'{}' is no grid; write O96 for an octahedral, N80 for a classic reduced or F48 for a full "
        "Gaussian grid",
        name);
  if (const std::optional<Grid> grid = of(static_cast<Kind>(letter), rows)) return *grid;
  if (static_cast<Kind>(letter) == Kind::classic)
    throw InputError("there is no classic grid '{}', only N{}", name,
                     fmt::join(classic_grids(), ", N"));
  throw InputError("there is no grid '{}'; its number must be from 1 to {}", name, most_rows);
}

Grid Grid::with_rows(const std::vector<double>& lengths) {
  const auto rows = static_cast<int>(lengths.size() / 2);
  if (lengths.size() % 2 != 0 || rows == 0 || rows > most_rows)
    throw InputError("a Gaussian grid has an even number of rows, up to {}, not {}", 2 * most_rows,
                     lengths.size());
  for (size_t row = 0; row < lengths.size(); ++row) {
    const double length = lengths[row];
    if (!(length >= 1 && length <= longest_row) || length != std::floor(length))
      throw InputError("row {} has {} points, but must have from 1 to {}", row, length,
                       longest_row);
    if (const double mirrored = lengths[lengths.size() - 1 - row]; mirrored != length)
      throw InputError("row {} has {} points, but its mirror row has {}", row, length, mirrored);
  }
  std::vector<int> north(lengths.begin(), lengths.begin() + rows);
  for (const Kind kind : {Kind::full, Kind::octahedral, Kind::classic})
    if (const std::optional<Grid> grid = of(kind, rows); grid && grid->lengths() == north)
      return *grid;
  return Grid(static_cast<double>(remember(std::move(north))));
}

Grid::Kind Grid::kind() const {
  return static_cast<Kind>(std::min(number_, first_other) / kind_step);
}

std::string Grid::name() const {
  if (kind() != Kind::other) return fmt::format("{}{}", letters[static_cast<int>(kind())], rows());
  return fmt::format("{} rows with {} points", 2 * rows(), points());
}

int Grid::rows() const {
  return static_cast<int>(kind() == Kind::other ? std::ssize(lengths()) : number_ % kind_step);
}

std::vector<int> Grid::lengths() const {
  if (kind() == Kind::other) {
    const std::scoped_lock lock(tables_mutex);
    return other_grids().at(number_);
  }
  if (kind() == Kind::classic) return classic_lengths(rows());
  std::vector<int> all(rows(), 4 * rows());
  for (int row = 0; kind() == Kind::octahedral && row < rows(); ++row) all[row] = 20 + 4 * row;
  return all;
}

const std::vector<Latitude>& Grid::latitudes() const {
  static std::map<int, std::vector<Latitude>> known;
  const int count = rows();
  const std::scoped_lock lock(tables_mutex);
  std::vector<Latitude>& found = known[count];
  if (found.empty()) found = find_latitudes(count);
  return found;
}

std::int64_t Grid::points() const {
  const std::vector<int> north = lengths();
  return 2 * std::accumulate(north.begin(), north.end(), std::int64_t{0});
}

int Grid::usual_truncation() const {
  return kind() == Kind::octahedral ? rows() - 1 : highest_truncation();
}

}  // namespace taskrun
