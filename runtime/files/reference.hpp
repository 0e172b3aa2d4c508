// The file of --reference: what the outputs should be.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/execution.hpp"
#include "runtime/files/array_file.hpp"

namespace taskrun {

struct Comparison {
  std::string dataset;
  // sum |result - reference| / sum |reference|; infinite if only the reference is all zero.
  double error;
  double tolerance;

  [[nodiscard]] bool passes() const { return error <= tolerance; }
};

class Reference {
 public:
  // Refuses a file that lacks an output, or whose shapes, units or values cannot be right.
  Reference(const std::string& name, const Problem& problem);

  [[nodiscard]] const std::string& path() const { return file_->path; }
  [[nodiscard]] std::vector<Comparison> compare(Execution& execution) const;

 private:
  std::unique_ptr<ArrayFile> file_;
};

}  // namespace taskrun
