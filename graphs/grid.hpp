// Global Gaussian grids. A parameter holds one as a number, and this gives its rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace taskrun {

// What files call the lengths of a grid's rows.
constexpr const char* row_lengths_dataset = "pl";

struct Latitude {
  long double sine, cosine;
  long double weight;  // Gauss's; those of both hemispheres add up to 1

  [[nodiscard]] double degrees() const;
};

class Grid {
 public:
  enum class Kind { octahedral = 1, full, classic, other };

  static constexpr int most_rows = 8000;  // from a pole to the equator
  static constexpr int longest_row = 32768;

  // Such as "O96", in any letter case. Both throw InputError.
  static Grid named(std::string_view name);
  // From pole to pole.
  static Grid with_rows(const std::vector<double>& lengths);
  static std::optional<Grid> of(Kind kind, double rows);
  static std::optional<Grid> from_number(double number);
  // For a number that has been checked.
  explicit Grid(double number) : number_(static_cast<std::int64_t>(number)) {}

  [[nodiscard]] double number() const { return static_cast<double>(number_); }
  [[nodiscard]] Kind kind() const;
  [[nodiscard]] std::string name() const;
  // These three go from the north pole to the equator. The south mirrors them.
  [[nodiscard]] int rows() const;
  [[nodiscard]] std::vector<int> lengths() const;
  [[nodiscard]] const std::vector<Latitude>& latitudes() const;

  [[nodiscard]] std::int64_t points() const;
  // Cubic on an octahedral grid, else linear.
  [[nodiscard]] int usual_truncation() const;
  [[nodiscard]] int highest_truncation() const { return 2 * rows() - 1; }

  bool operator==(const Grid&) const = default;

 private:
  std::int64_t number_;
};

// The rows of ECMWF's classic reduced grids; empty if there is no such grid.
std::vector<int> classic_lengths(int rows);
std::vector<int> classic_grids();

}  // namespace taskrun
