#include "runtime/chain_kernel.hpp"

namespace taskrun {

class ChainKernel::Builder {
 public:
  const Problem& problem;
  const Plan& plan;
  const Chain& chain;
  const std::function<const Kernel*(int)>& kernel_of;
  ChainKernel& built;
  std::map<int, int> ports{};  // by buffer

  std::vector<Member> members_of(const std::vector<Step>& steps) {
    std::vector<Member> members;
    for (const Step& step : steps) {
      if (step.is_loop()) {
        const Loop& loop = problem.loops[step.index];
        members.push_back({.count = loop.count, .body = members_of(loop.steps)});
        continue;
      }
      const Task& task = problem.tasks[step.index];
      members.push_back({kernel_of(step.index)});
      for (size_t i = 0; i < task.buffers.size(); ++i)
        members.back().sources.push_back(source_of(task.buffers[i], task.codelet->port(i).access));
    }
    return members;
  }

 private:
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
    : device_(device), rooms_(rooms), block_bytes_(chain.block_bytes) {
  members_ = Builder{problem, plan, chain, kernel_of, *this}.members_of(chain.steps);
  task_.dimension = chain.dimension;
  problem.for_each_task(chain.steps, [&](int index, double times) {
    const Cost& cost = problem.tasks[index].cost;
    task_.cost = {task_.cost.flops + times * cost.flops, task_.cost.bytes + times * cost.bytes,
                  std::max(task_.cost.parallelism, cost.parallelism)};
    tasks_ += times;
  });
}

void ChainKernel::run(void* const* data, BlockRange blocks, Stream stream) const {
  if (device_.info().kind != DeviceKind::cpu) return pass(members_, data, rooms_, blocks, stream);
  std::byte* const own_rooms = rooms_ + device_.thread() * block_bytes_;
  for (std::int64_t block = blocks.first; block < blocks.end; ++block)
    pass(members_, data, own_rooms, {block, block + 1}, stream);
}

void ChainKernel::pass(const std::vector<Member>& members, void* const* data, std::byte* rooms,
                       BlockRange blocks, Stream stream) {
  thread_local std::vector<void*> addresses;
  for (const Member& member : members) {
    for (std::int64_t iteration = 0; iteration < member.count; ++iteration)
      pass(member.body, data, rooms, blocks, stream);
    if (member.kernel == nullptr) continue;
    addresses.clear();
    for (const Source& source : member.sources)
      addresses.push_back(source.port >= 0  ? data[source.port]
                          : source.room < 0 ? nullptr
                                            : rooms + source.room * blocks.size() -
                                                  blocks.first * source.block_bytes);
    member.kernel->run(addresses.data(), blocks, stream);
  }
}

}  // namespace taskrun
