// A dataset that has been found fit for a buffer.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "graphs/problem.hpp"
#include "runtime/files/encoding.hpp"
#include "runtime/files/slabs.hpp"

namespace taskrun {

class MatchedDataset {
 public:
  // Refuses a wrong shape, order of dimensions or unit. If the buffer's last dimension repeats,
  // the dataset may have any length along it.
  MatchedDataset(std::unique_ptr<Dataset> dataset, const Problem& problem, int buffer);

  [[nodiscard]] const std::string& origin() const { return dataset_->origin; }
  // Its length along the last dimension.
  [[nodiscard]] std::int64_t period() const { return period_; }

  // Hands over the unpacked values, slab by slab. Refuses fill values, NaN, infinity, numbers
  // that the buffer's type cannot hold, and those that break its rule. A rank reads its own points.
  void read(const std::function<void(const FileSlab&, const double*)>& use) const;
  void check_values() const {
    read([](const FileSlab&, const double*) {});
  }

 private:
  // Such as "input.h5: PT[level 3, column 7]", counted from 0.
  [[nodiscard]] std::string element(std::int64_t row, std::int64_t point) const;
  void check_rule(const FileSlab& slab, const double* values, std::vector<double>& above) const;
  void check_shape() const;
  [[nodiscard]] std::string fault_of(double value) const;

  std::unique_ptr<Dataset> dataset_;
  const Problem& problem_;
  const Buffer& buffer_;
  Encoding encoding_;
  std::int64_t period_;
  BlockRange points_;  // that are read
};

}  // namespace taskrun
