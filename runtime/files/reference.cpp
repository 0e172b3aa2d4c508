#include "runtime/files/reference.hpp"

#include <cmath>

#include "runtime/files/matched_dataset.hpp"
#include "runtime/ranks/ranks.hpp"

namespace taskrun {

Reference::Reference(const std::string& name, const Problem& problem)
    : file_(ArrayFile::open(name)) {
  bool has_outputs = false;
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    if (!problem.buffers[buffer].is_output) continue;
    has_outputs = true;
    const std::string& wanted = problem.buffers[buffer].dataset;
    auto dataset = file_->find(wanted);
    if (!dataset)
      throw InputError("{}: there is no dataset '{}' to compare with; --outputs can leave it out",
                       name, wanted);
    MatchedDataset(std::move(dataset), problem, buffer).check_values();
  }
  if (!has_outputs) throw InputError("{}: the graph has no outputs to compare", name);
}

std::vector<Comparison> Reference::compare(Execution& execution) const {
  const Problem& problem = execution.problem();
  std::vector<Comparison> comparisons;
  for (int index = 0; index < std::ssize(problem.buffers); ++index) {
    const Buffer& buffer = problem.buffers[index];
    if (!buffer.is_output) continue;
    const MatchedDataset dataset(file_->find(buffer.dataset), problem, index);
    const HostView view = execution.read(index);
    double difference = 0;
    double magnitude = 0;
    dataset.read([&](const FileSlab& slab, const double* expected) {
      view.visit([&](const auto* result) {
        for_each_run(slab, dataset.period(), view.layout, view.blocks, view.layout.points,
                     [&](auto in_buffer, auto in_slab, auto length) {
                       for (std::int64_t i = 0; i < length; ++i) {
                         difference += std::abs(result[in_buffer + i] - expected[in_slab + i]);
                         magnitude += std::abs(expected[in_slab + i]);
                       }
                     });
      });
    });
    if (problem.is_divided(buffer.split_dimension())) {
      const std::vector<double> sums = execution.engine().ranks()->sum({difference, magnitude});
      difference = sums[0];
      magnitude = sums[1];
    }
    const bool is_double = problem.precision == Precision::float64;
    comparisons.push_back({buffer.dataset, difference == 0 ? 0 : difference / magnitude,
                           is_double ? buffer.double_tolerance : buffer.single_tolerance});
  }
  return comparisons;
}

}  // namespace taskrun
