// One GRIB message, through ecCodes.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "graphs/grid.hpp"

namespace taskrun {

// What a field's values are: those of a grid, or else spherical harmonics.
struct GribGeometry {
  std::optional<Grid> grid;
  int truncation = 0;

  [[nodiscard]] std::string name() const {
    return grid ? grid->name() : "T" + std::to_string(truncation);
  }
  bool operator==(const GribGeometry&) const = default;
};

// All throw InputError, which starts with the origin that the message was given.
class GribMessage {
 public:
  // The file's next one, or null at its end.
  static std::unique_ptr<GribMessage> read(std::FILE* file, const std::string& origin);
  // With no date or centre.
  static std::unique_ptr<GribMessage> blank(const std::string& origin, long edition);

  virtual ~GribMessage() = default;

  [[nodiscard]] virtual double number(const char* key) const = 0;
  // Empty if there is no such key.
  [[nodiscard]] virtual std::string text(const char* key) const = 0;
  [[nodiscard]] virtual std::vector<double> numbers(const char* key) const = 0;
  virtual void set(const char* key, long value) = 0;
  // Takes other values, and keeps all its other keys.
  virtual void replace(const GribGeometry& geometry, std::span<const double> values, long bits) = 0;
  [[nodiscard]] virtual std::string_view bytes() const = 0;
};

}  // namespace taskrun
