#include "runtime/files/encoding.hpp"

#include <netcdf.h>
#include <strings.h>

#include <algorithm>
#include <cmath>

#include "graphs/error.hpp"
#include "graphs/units.hpp"

namespace taskrun {
namespace {

// What netCDF stores where nothing was written. Bytes have no such value.
std::optional<double> default_fill(const Dataset& dataset) {
  switch (dataset.integer_bits) {
    case 0: return NC_FILL_DOUBLE;
    case 16: return dataset.is_signed ? NC_FILL_SHORT : NC_FILL_USHORT;
    case 32: return dataset.is_signed ? double{NC_FILL_INT} : double{NC_FILL_UINT};
    case 64: return dataset.is_signed ? -0x1p63 : 0x1p64;  // as they round
    default: return std::nullopt;
  }
}

}  // namespace

Encoding::Encoding(const Dataset& dataset, const std::string& unit)
    : missing_(dataset.number_attribute("missing_value")) {
  const std::string stated = dataset.text_attribute("units").value_or("");
  if (!stated.empty() && !unit.empty() && !same_unit(stated, unit))
    throw InputError("{}: has the unit '{}', but must be in '{}'", dataset.origin, stated, unit);

  const auto first_of = [&](const char* name) -> std::optional<double> {
    const std::vector<double> values = dataset.number_attribute(name);
    return values.empty() ? std::nullopt : std::optional(values.front());
  };
  const std::optional<double> declared = first_of("_FillValue");
  for (const auto& fill : {declared ? declared : default_fill(dataset), dataset.unwritten_value})
    if (fill && std::count(missing_.begin(), missing_.end(), *fill) == 0) missing_.push_back(*fill);
  if (dataset.integer_bits > 0 &&
      strcasecmp(dataset.text_attribute("_Unsigned").value_or("").c_str(), "true") == 0)
    unsigned_shift_ = std::ldexp(1, dataset.integer_bits);
  scale_ = first_of("scale_factor").value_or(1);
  offset_ = first_of("add_offset").value_or(0);
}

size_t Encoding::decode(std::span<double> values) const {
  for (const double fill : missing_)
    if (const auto found = std::find(values.begin(), values.end(), fill); found != values.end())
      return found - values.begin();
  if (unsigned_shift_ != 0 || scale_ != 1 || offset_ != 0)
    for (double& value : values)
      value = (value + (value < 0 ? unsigned_shift_ : 0)) * scale_ + offset_;
  return values.size();
}

}  // namespace taskrun
