// How a dataset's stored numbers become values, by the netCDF and CF conventions.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/files/array_file.hpp"

namespace taskrun {

class Encoding {
 public:
  // Refuses a unit other than `unit`, if both are known.
  Encoding(const Dataset& dataset, const std::string& unit);

  // Unpacks in place, and gives the count. At a missing value it gives that one's index instead.
  [[nodiscard]] size_t decode(std::span<double> values) const;

 private:
  std::vector<double> missing_;
  double unsigned_shift_ = 0;
  double scale_ = 1;
  double offset_ = 0;
};

}  // namespace taskrun
