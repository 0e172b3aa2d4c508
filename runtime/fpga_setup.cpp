#include "runtime/fpga_setup.hpp"

#include <fmt/core.h>

#include "scheduler/fpga/designer.hpp"

namespace taskrun {
namespace {

std::string title_of(const Task& task) {
  return fmt::format("task '{}' ({})", task.codelet->name, task.place.text());
}

}  // namespace

void set_up_fpga(const Problem& problem, const Plan& plan, int device, FpgaDevice& fpga,
                 std::byte* memory) {
  const Design& design = plan.designs.at(device);
  std::vector<std::string> titles(design.kernels.size());
  std::map<int, int> first_users;  // by buffer
  for (const auto& [task, role] : design.roles) {
    if (titles[role.kernel].empty()) titles[role.kernel] = title_of(problem.tasks[task]);
    for (const int buffer : problem.tasks[task].buffers) first_users.emplace(buffer, task);
  }
  fpga.load(design, titles);

  // What no kernel moves may still be copied, and goes beside the first kernel's first argument.
  const auto claim = [&](int buffer, std::int64_t offset, std::int64_t bytes,
                         const std::string& name) {
    const Design::Anchor anchor =
        design.anchors.contains(buffer) ? design.anchors.at(buffer) : Design::Anchor{0, 0};
    const std::string user = first_users.contains(buffer)
                                 ? title_of(problem.tasks[first_users.at(buffer)])
                                 : titles[anchor.kernel];
    if (bytes > 0)
      fpga.claim(memory + offset, divide_up(bytes, slab_alignment) * slab_alignment, anchor,
                 name + " of " + user);
  };
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
    claim(buffer, plan.storage[buffer].slabs[device].offset, plan.storage[buffer].bytes_in(device),
          fmt::format("buffer '{}'", problem.buffers[buffer].name));
  if (design.anchors.contains(rooms_anchor))
    claim(rooms_anchor, plan.rooms_offset[device],
          plan.memory_bytes[device] - plan.rooms_offset[device], "the temporaries");
}

std::unique_ptr<Kernel> prepare_on_fpga(const Problem& problem, const Plan& plan, int task,
                                        int device, FpgaDevice& fpga) {
  const Design& design = plan.designs.at(device);
  const Design::Role role = design.roles.at(task);
  const Task& own = problem.tasks[task];
  std::vector<std::int64_t> block_bytes;
  for (size_t port = 0; port < own.buffers.size(); ++port) {
    const bool is_split = own.codelet->port(port).reach != Reach::whole &&
                          problem.buffers[own.buffers[port]].split_dimension() == own.dimension;
    block_bytes.push_back(is_split ? plan.placement.block_bytes(problem, own.buffers[port]) : 0);
  }
  return fpga.prepare(
      {role, task == design.groups[role.group].back(), *own.circuit,
       plan.placement.layout(problem, own.buffers.front()), std::move(block_bytes),
       group_work(problem, design, role.group, fpga.info(), {problem.precision}).estimate.seconds,
       title_of(own)});
}

}  // namespace taskrun
