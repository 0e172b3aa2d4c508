#include "graphs/hosting.hpp"

#include "graphs/problem.hpp"

namespace taskrun {

void apply_hosting(const Hosting& hosting, Problem& problem) {
  problem.is_hosted = true;
  problem.rank = hosting.rank;
  problem.node_of_rank = hosting.node_of_rank;
  for (const auto& [index, cuts] : hosting.cuts) {
    Dimension& dimension = problem.dimensions[index];
    if (cuts.back() != dimension.size)
      throw InputError("the ranks own {} points of '{}' together, but it has {}{}", cuts.back(),
                       dimension.name, dimension.size, dimension.origin);
    dimension.cuts = cuts;
  }
  const std::vector<bool> is_changed = problem.changed_buffers();
  for (size_t index = 0; index < problem.buffers.size(); ++index) {
    Buffer& buffer = problem.buffers[index];
    const auto bound = hosting.bindings.find(buffer.name);
    buffer.is_resident = bound == hosting.bindings.end() || bound->second.is_resident;
    if (bound == hosting.bindings.end()) continue;
    buffer.lender = bound->second.lender;
    buffer.is_output |= is_changed[index] || !buffer.is_input;
    if (bound->second.block_width > 0)
      problem.dimensions[buffer.split_dimension()].block_width = bound->second.block_width;
  }
}

}  // namespace taskrun
