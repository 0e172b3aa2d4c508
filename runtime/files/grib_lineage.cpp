#include "runtime/files/grib_lineage.hpp"

namespace taskrun {

GribLineage lineage_of(const Problem& problem, int buffer, const InputFiles* inputs) {
  std::vector<GribLineage> all;
  all.reserve(problem.buffers.size());
  for (const Buffer& one : problem.buffers)
    all.push_back({one.is_input && inputs != nullptr ? inputs->messages_of(one.dataset)
                                                     : std::vector<const GribFile::Field*>(),
                   true});
  const auto follow = [&](int index, double) {
    const Task& task = problem.tasks[index];
    GribLineage written{{}, false};
    for (size_t i = 0; i < task.buffers.size() && written.sources.empty(); ++i)
      if (task.codelet->port(i).access != Access::write) written = all[task.buffers[i]];
    written.is_same_quantity &= task.codelet->keeps_unit;
    for (size_t i = 0; i < task.buffers.size(); ++i)
      if (task.codelet->port(i).access != Access::read) all[task.buffers[i]] = written;
  };
  problem.for_each_task(problem.steps, follow);
  for (const Loop& loop : problem.loops)  // its buffers may end with each other's values
    for (const std::vector<int>& rotation : loop.rotations)
      for (const int member : rotation) all[member].is_same_quantity = false;
  return all[buffer];
}

}  // namespace taskrun
