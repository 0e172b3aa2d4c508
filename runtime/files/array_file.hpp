// A file of named arrays, for reading: HDF5, which includes NetCDF-4, classic NetCDF, or GRIB.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace taskrun {

struct Hyperslab {
  std::vector<size_t> start, count;

  [[nodiscard]] Hyperslab without(int axis) const {
    Hyperslab rest = *this;
    rest.start.erase(rest.start.begin() + axis);
    rest.count.erase(rest.count.begin() + axis);
    return rest;
  }
};

class Dataset {
 public:
  virtual ~Dataset() = default;

  std::string origin;  // such as "input.h5: PT"
  std::vector<std::int64_t> shape;
  std::vector<std::string> dimension_names;  // empty where the file has none
  int integer_bits = 0;                      // 0 for floating point
  bool is_signed = true;
  std::optional<double> unwritten_value;  // HDF5's own fill value, unless that is zero

  [[nodiscard]] virtual std::optional<std::string> text_attribute(const char* name) const = 0;
  [[nodiscard]] virtual std::vector<double> number_attribute(const char* name) const = 0;
  // As stored, without scale or offset.
  virtual void read(const Hyperslab& slab, double* values) const = 0;
};

class ArrayFile {
 public:
  // "FILE" or "FILE:/GROUP". This and all else throw InputError.
  static std::unique_ptr<ArrayFile> open(const std::string& name);

  virtual ~ArrayFile() = default;

  std::string name;  // as it was given
  std::string path;

  [[nodiscard]] virtual std::vector<std::string> dataset_names() const = 0;
  // Null if there is none. It must not outlive the file.
  [[nodiscard]] virtual std::unique_ptr<Dataset> find(const std::string& dataset) const = 0;
  // Empty if there is nothing to say but that.
  [[nodiscard]] virtual std::string why_absent(const std::string& /*dataset*/) const { return {}; }
};

// On this thread. It would print its own stack at each fault.
void silence_hdf5();
std::unique_ptr<ArrayFile> open_hdf5(const std::string& path, const std::string& group);
std::unique_ptr<ArrayFile> open_classic_netcdf(const std::string& path);

}  // namespace taskrun
