#include "runtime/chain_kernel.hpp"

#include "scheduler/footprint.hpp"

namespace taskrun {

class ChainKernel::Builder {
 public:
  const Problem& problem;
  const Plan& plan;
  const Chain& chain;
  const std::function<const Kernel*(int)>& kernel_of;
  ChainKernel& built;
  std::map<int, int> ports{};  // by buffer

  Member loop_of(const std::vector<Step>& steps, std::int64_t count) {
    Member loop{.count = count};
    std::vector<Footprint> footprints;
    for (size_t index = 0; index < steps.size(); ++index) {
      const Step step = steps[index];
      loop.body.push_back(
          step.is_loop() ? loop_of(problem.loops[step.index].steps, problem.loops[step.index].count)
                         : member_of(step.index));
      if (!chain.branches) continue;
      loop.needs.emplace_back();
      footprints.push_back(footprint_of(step));
      for (size_t earlier = 0; earlier < index; ++earlier)
        if (footprints[earlier].conflicts_with(footprints.back()))
          loop.needs.back().push_back(static_cast<int>(earlier));
    }
    return loop;
  }

 private:
  Member member_of(int index) {
    const Task& task = problem.tasks[index];
    Member member{kernel_of(index)};
    for (size_t i = 0; i < task.buffers.size(); ++i)
      member.sources.push_back(source_of(task.buffers[i], task.codelet->port(i).access));
    return member;
  }

  [[nodiscard]] Footprint footprint_of(Step step) const {
    Footprint footprint;
    problem.for_each_task({step},
                          [&](int task, double) { footprint.add(problem, problem.tasks[task]); });
    return footprint;
  }

  Source source_of(int buffer, Access access) {
    if (problem.buffers[buffer].is_absent) return {};
    if (const auto room = chain.rooms.find(buffer); room != chain.rooms.end())
      return {.room = room->second, .block_bytes = plan.storage[buffer].block_bytes};
    const auto [port, is_new] = ports.emplace(buffer, ports.size());
    if (is_new) {
      built.task_.buffers.push_back(buffer);
      built.codelet_.ports.emplace_back();
    }
    if (access != Access::read) built.codelet_.ports[port->second].access = Access::read_write;
    return {.port = port->second};
  }
};

ChainKernel::ChainKernel(const Problem& problem, const Plan& plan, const Chain& chain,
                         const Device& device, std::byte* rooms,
                         const std::function<const Kernel*(int)>& kernel_of)
    : device_(device),
      rooms_(rooms),
      block_bytes_(chain.block_bytes),
      blocks_in_a_pass_(plan.placement.tiling(chain.dimension).blocks_in_a_pass()) {
  all_ = Builder{problem, plan, chain, kernel_of, *this}.loop_of(chain.steps, 1);
  task_.dimension = chain.dimension;
  codelet_.takes_fields = chain.takes_fields;
  problem.for_each_task(chain.steps, [&](int index, double times) {
    const Cost& cost = problem.tasks[index].cost;
    task_.cost = {task_.cost.flops + times * cost.flops, task_.cost.bytes + times * cost.bytes,
                  std::max(task_.cost.parallelism, cost.parallelism)};
    tasks_ += times;
  });
}

void ChainKernel::run(void* const* data, BlockRange blocks, Stream stream) const {
  if (device_.info().kind != DeviceKind::cpu) return pass(all_, data, rooms_, blocks, stream);
  const int thread = codelet_.takes_fields ? 0 : device_.thread();
  std::byte* const own_rooms = rooms_ + thread * blocks_in_a_pass_ * block_bytes_;
  for (std::int64_t block = blocks.first; block < blocks.end; block += blocks_in_a_pass_)
    pass(all_, data, own_rooms, {block, std::min(block + blocks_in_a_pass_, blocks.end)}, stream);
}

void ChainKernel::pass(const Member& member, void* const* data, std::byte* rooms, BlockRange blocks,
                       Stream stream) const {
  for (std::int64_t iteration = 0; iteration < member.count; ++iteration) {
    if (member.needs.empty())
      for (const Member& inner : member.body) pass(inner, data, rooms, blocks, stream);
    else
      device_.branch(
          member.needs, [&](int index) { pass(member.body[index], data, rooms, blocks, stream); },
          stream);
  }
  if (member.kernel == nullptr) return;
  thread_local std::vector<void*> addresses;
  addresses.clear();
  for (const Source& source : member.sources)
    addresses.push_back(source.port >= 0  ? data[source.port]
                        : source.room < 0 ? nullptr
                                          : rooms + source.room * blocks.size() -
                                                blocks.first * source.block_bytes);
  member.kernel->run(addresses.data(), blocks, stream);
}

}  // namespace taskrun
