#include "graphs/problem.hpp"

#include <numeric>
#include <set>

#include "graphs/circuit.hpp"

namespace taskrun {

std::vector<int> Loop::watched_buffers() const {
  std::vector<int> buffers = complaint.unshown;
  if (until >= 0) buffers.push_back(until);
  for (const Complaint::Part& part : complaint.parts)
    if (part.buffer >= 0) buffers.push_back(part.buffer);
  return buffers;
}

Extent Problem::extent(int buffer) const {
  Extent extent;
  for (const int dimension : buffers[buffer].dimensions) {
    extent.rows *= extent.points;
    extent.points = dimensions[dimension].size;
  }
  return extent;
}

std::vector<Extent> Problem::extents(const Task& task) const {
  std::vector<Extent> all;
  all.reserve(task.buffers.size());
  for (const int buffer : task.buffers) all.push_back(extent(buffer));
  return all;
}

double Problem::bytes(int buffer) const {
  constexpr double usual_block = 1024;  // the plan chooses the real one
  if (buffers[buffer].is_absent) return 0;
  const Extent size = extent(buffer);
  const auto plain = static_cast<double>(size.rows * size.points * element_bytes(buffer));
  return buffers[buffer].one_per_block ? plain / usual_block : plain;
}

const Dimension* Problem::horizontal(int buffer) const {
  if (!buffers[buffer].is_fields || buffers[buffer].dimensions.size() != 2) return nullptr;
  const Dimension& first = dimensions[buffers[buffer].dimensions.front()];
  return first.grid || first.truncation ? &first : nullptr;
}

const Dimension* Problem::nodes(int buffer) const {
  const int last = buffers[buffer].split_dimension();
  return last >= 0 && dimensions[last].grid ? &dimensions[last] : nullptr;
}

std::vector<int> Problem::file_dimensions(int buffer) const {
  std::vector<int> order = buffers[buffer].file_dimensions();
  if (const int axis = buffers[buffer].omitted_axis; axis >= 0 && dimensions[order[axis]].size == 1)
    order.erase(order.begin() + axis);
  return order;
}

double Problem::gpu_table_bytes() const {
  std::set<double> tables;
  for_each_task(steps, [&](int task, double) { tables.insert(tasks[task].gpu_table_bytes); });
  return std::accumulate(tables.begin(), tables.end(), 0.0);
}

std::vector<bool> Problem::changed_buffers() const {
  std::vector<bool> is_changed(buffers.size());
  for_each_task(steps, [&](int index, double) {
    const Task& task = tasks[index];
    for (size_t i = 0; i < task.buffers.size(); ++i)
      if (task.codelet->port(i).access != Access::read) is_changed[task.buffers[i]] = true;
  });
  for (const Loop& loop : loops)
    for (const std::vector<int>& rotation : loop.rotations)
      for (const int buffer : rotation) is_changed[buffer] = true;
  return is_changed;
}

void Problem::add_circuits(const Platform& platform) {
  if (!platform.offers(DeviceKind::fpga)) return;
  std::map<std::pair<const Codelet*, std::vector<double>>, std::shared_ptr<const Circuit>> known;
  for_each_task(steps, [&](int index, double) {
    Task& task = tasks[index];
    const Implementation* const implementation = task.codelet->implementation(DeviceKind::fpga);
    if (implementation == nullptr) return;
    const std::vector<Extent> sizes = extents(task);
    const Buffer& first = buffers[task.buffers.front()];
    CircuitCall call{{task.arguments, sizes, precision},
                     {},
                     first.split_dimension() >= 0 && !counts_fields(first.split_dimension())};
    std::vector<double> numbers = task.arguments;
    numbers.push_back(call.is_blocked ? 1 : 0);
    for (size_t port = 0; port < sizes.size(); ++port) {
      call.is_absent.push_back(buffers[task.buffers[port]].is_absent);
      numbers.push_back(call.is_absent.back() ? 0 : static_cast<double>(sizes[port].rows));
      numbers.push_back(static_cast<double>(sizes[port].points));
    }
    std::shared_ptr<const Circuit>& circuit = known[{task.codelet, std::move(numbers)}];
    if (!circuit) circuit = std::make_shared<Circuit>(implementation->circuit(call));
    task.circuit = circuit;
  });
}

Step Problem::add_task(Task task) {
  weigh(task);
  tasks.push_back(std::move(task));
  return {Step::Kind::task, static_cast<int>(tasks.size()) - 1};
}

void Problem::weigh(Task& task) const {
  const std::vector<Extent> sizes = extents(task);
  task.dimension = -1;
  task.cost = {};
  bool divisible = true;
  for (size_t i = 0; i < task.buffers.size(); ++i) {
    const Port& port = task.codelet->port(i);
    const int buffer = task.buffers[i];
    task.cost.bytes += bytes(buffer) * (port.access == Access::read_write ? 2 : 1);
    if (port.reach == Reach::whole || buffers[buffer].dimensions.empty()) {
      divisible &= port.access == Access::read;
      continue;
    }
    task.dimension = buffers[buffer].split_dimension();
    task.cost.parallelism =
        std::max(task.cost.parallelism, static_cast<double>(sizes[i].rows * sizes[i].points));
  }
  if (!divisible) task.dimension = -1;
  const Call call{task.arguments, sizes, precision};
  if (task.codelet->validate != nullptr)
    if (const std::string fault = task.codelet->validate(call); !fault.empty())
      refuse(task.place, "{}", fault);
  if (task.codelet->cost != nullptr) task.codelet->cost(call, task.cost);
  if (task.codelet->gpu_table_bytes != nullptr)
    task.gpu_table_bytes = task.codelet->gpu_table_bytes(call);
  task.halos.clear();
  for (size_t i = 0; task.codelet->halo_points != nullptr && i < task.buffers.size(); ++i)
    task.halos.push_back(task.codelet->halo_points(call, task.codelet->port(i).halo));
}

}  // namespace taskrun
