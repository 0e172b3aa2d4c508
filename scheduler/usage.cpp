#include "scheduler/usage.hpp"

namespace taskrun {
namespace {

// One-dimensional buffers are contiguous at any width, and wide blocks mean few partial sums.
constexpr std::int64_t vector_block_width = 1024;

}  // namespace

Usage::Usage(const Problem& problem)
    : bytes_along(problem.dimensions.size()),
      has_rows(problem.dimensions.size()),
      heaviest_task(problem.dimensions.size(), -1) {
  std::vector<bool> used(problem.buffers.size());
  std::vector<double> heaviest_bytes(problem.dimensions.size());
  problem.for_each_task(problem.steps, [&](int index, double times) {
    const Task& task = problem.tasks[index];
    tasks.emplace_back(index, times);
    for (const int buffer : task.buffers) used[buffer] = true;
    if (task.dimension < 0 || times * task.cost.bytes <= heaviest_bytes[task.dimension]) return;
    heaviest_bytes[task.dimension] = times * task.cost.bytes;
    heaviest_task[task.dimension] = index;
  });
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    const int dimension = problem.buffers[buffer].split_dimension();
    if (dimension >= 0 && problem.buffers[buffer].dimensions.size() > 1) has_rows[dimension] = true;
    if (!used[buffer]) continue;
    buffers.push_back(buffer);
    if (dimension >= 0)
      bytes_along[dimension] += problem.bytes(buffer) * problem.own_share(dimension);
  }
}

std::int64_t Usage::block_width(const Brief& brief, int dimension, int device) const {
  if (const std::int64_t hosts = brief.problem.dimensions[dimension].block_width) return hosts;
  if (brief.options.block_width > 0) return brief.options.block_width;
  const DeviceInfo& info = brief.platform.devices[device];
  std::int64_t wanted = has_rows[dimension] ? usual_block_width(info.kind) : vector_block_width;
  if (heaviest_task[dimension] >= 0 && has_rows[dimension]) {
    const Task& task = brief.problem.tasks[heaviest_task[dimension]];
    const Curve* const curve =
        curve_for(task, default_variant(task, info), info, brief.problem.precision);
    if (curve != nullptr && !curve->width_slowdown.empty())
      wanted = std::min_element(curve->width_slowdown.begin(), curve->width_slowdown.end(),
                                [](const auto& a, const auto& b) { return a.second < b.second; })
                   ->first;
  }
  const std::int64_t points = brief.problem.dimensions[dimension].size;
  return std::min(wanted, divide_up(points, block_multiple) * block_multiple);
}

}  // namespace taskrun
