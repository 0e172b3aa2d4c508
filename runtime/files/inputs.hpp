// The files of --input: they give sizes and parameters, then fill the graph's inputs by name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/execution.hpp"
#include "runtime/files/grib_file.hpp"
#include "runtime/files/matched_dataset.hpp"

namespace taskrun {

class InputFiles : public InputFacts {
 public:
  // Where several files have a dataset, the last one's counts. But GRIB files count as one, with
  // all their messages.
  explicit InputFiles(const std::vector<std::string>& names);

  [[nodiscard]] std::vector<std::string> paths() const { return paths_; }
  // Empty unless the dataset comes from GRIB.
  [[nodiscard]] std::vector<const GribFile::Field*> messages_of(const std::string& dataset) const;

  [[nodiscard]] std::optional<Scalar> scalar(const std::string& dataset,
                                             const std::string& unit) const override;
  [[nodiscard]] std::optional<Shape> shape(const std::string& dataset) const override;
  [[nodiscard]] std::optional<Scalar> grid(const std::string& dataset) const override;
  [[nodiscard]] std::string why_absent(const std::string& dataset) const override;
  [[nodiscard]] std::string name() const override;
  [[nodiscard]] std::vector<std::string> dataset_names() const override;

  // Refuses wrong shapes and units, without reading an array.
  void check(const Problem& problem) const;
  // Both refuse wrong values.
  void check_values(const Problem& problem) const;
  void load(Execution& execution) const;

 private:
  [[nodiscard]] std::unique_ptr<Dataset> find(const std::string& dataset) const;
  [[nodiscard]] const ArrayFile* file_with(const std::string& dataset) const;
  void check_grid(const std::string& dataset, const Dimension& dimension) const;

  std::vector<std::unique_ptr<ArrayFile>> files_;
  std::vector<std::string> paths_;
  GribFile* grib_ = nullptr;
};

}  // namespace taskrun
