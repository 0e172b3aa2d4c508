// GRIB files as datasets with a row for each message. `spec` has all spherical harmonics and `grid`
// all Gaussian grids; `vor`, `div`, `u` and `v` have the messages of those parameters.
#pragma once

#include "runtime/files/array_file.hpp"
#include "runtime/files/grib_message.hpp"

namespace taskrun {

class GribFile : public ArrayFile {
 public:
  struct Field {
    std::string path;
    int number;  // of its message, from 1
    long offset;
    GribGeometry geometry;
    bool is_upside_down;
    long parameter;
    long height;  // in metres, of a wind whose parameter states it; else 0
    std::string name, unit;
    std::string level_and_time;

    [[nodiscard]] std::string origin() const;
    [[nodiscard]] std::unique_ptr<GribMessage> message() const;
  };

  static bool is_named_so(const std::string& path);
  // Refuses all that the transforms cannot take, without unpacking any values.
  explicit GribFile(const std::string& path);
  // Its messages follow these.
  void append(const GribFile& other);

  // Those of `div` and `v` are in the order of their partners.
  [[nodiscard]] std::vector<const Field*> fields_of(const std::string& dataset) const;

  [[nodiscard]] std::vector<std::string> dataset_names() const override;
  [[nodiscard]] std::unique_ptr<Dataset> find(const std::string& dataset) const override;
  [[nodiscard]] std::string why_absent(const std::string& dataset) const override;

 private:
  std::vector<Field> fields_;
};

// ECMWF's number for `vor`, `div`, `u` or `v`.
std::optional<long> grib_parameter_of(const std::string& dataset);

}  // namespace taskrun
