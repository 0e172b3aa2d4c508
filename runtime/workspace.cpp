#include "runtime/workspace.hpp"

#include <algorithm>

#include "devices/cpu/topology.hpp"

namespace taskrun {
namespace {

std::ptrdiff_t count_cpus(const Platform& platform) {
  return std::count_if(platform.devices.begin(), platform.devices.end(),
                       [](const DeviceInfo& device) { return !device.own_memory; });
}

}  // namespace

Workspace::Workspace(const Problem& problem, const Platform& platform, const Plan& plan,
                     Engine& engine)
    : problem(problem),
      platform(platform),
      plan(plan),
      engine(engine),
      rotations(problem),
      memories_(platform.devices.size()),
      handles_(problem.buffers.size()),
      kernels_(platform.devices.size()) {
  allocate();
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) make_handles(buffer);
}

Workspace::~Workspace() {
  const Engine::Awake awake(engine);
  for (const std::vector<Engine::Handle>& handles : handles_)
    std::for_each(handles.begin(), handles.end(), Engine::release);
  std::for_each(tokens_.begin(), tokens_.end(), Engine::release);
}

void Workspace::allocate() {
  for (int memory = 0; memory < std::ssize(memories_); ++memory)
    if (plan.memory_bytes[memory] > 0)
      memories_[memory] = engine.device(memory).allocate(plan.memory_bytes[memory]);
  bind_tiles_to_numa_nodes();

  // Page faults belong to set-up, and all threads can share them.
  constexpr std::int64_t page = 4096;
  constexpr std::int64_t huge_page = 2 << 20;
  std::byte* const host = memories_[host_memory].get();
  const std::int64_t bytes = plan.memory_bytes[host_memory];
  engine.host_cpu().parallel_for(divide_up(bytes, huge_page), [&](auto first, auto end) {
    for (std::int64_t at = first * huge_page; at < std::min(end * huge_page, bytes); at += page)
      host[at] = {};
  });

  for (int memory = host_memory + 1; memory < std::ssize(memories_); ++memory)
    if (!pinning_ && plan.pinned_bytes > 0 && plan.memory_bytes[memory] > 0)
      pinning_ = engine.device(memory).pin(host, plan.pinned_bytes);
}

// A tile lives beside the CPU that first works on it.
void Workspace::bind_tiles_to_numa_nodes() const {
  std::vector<bool> bound(problem.buffers.size());
  for (const Stage& stage : plan.stages) {
    if (stage.segments.front().device == stage.segments.back().device || count_cpus(platform) == 1)
      continue;
    for (const Use& use : stage.uses) {
      if (use.whole || bound[use.buffer]) continue;
      bound[use.buffer] = true;
      const std::int64_t block_bytes = plan.storage[use.buffer].block_bytes;
      for (const Segment& segment : stage.segments) {
        const BlockRange tile = plan.placement.tiling(stage.dimension).tile(segment.tile);
        if (!platform.devices[segment.device].own_memory)
          keep_memory_on_node(platform.devices[segment.device],
                              address(use.buffer, segment) + tile.first * block_bytes,
                              tile.size() * block_bytes);
      }
    }
  }
}

void Workspace::make_handles(int buffer) {
  const Storage& storage = plan.storage[buffer];
  std::vector<std::byte*> addresses(memories_.size());
  for (const Part& part : storage.parts) {
    for (int memory = 0; memory < std::ssize(memories_); ++memory) {
      const Slab& slab = storage.slabs[memory];
      const bool holds_it = slab.exists() && slab.blocks.first <= part.blocks.first &&
                            part.blocks.end <= slab.blocks.end;
      addresses[memory] =
          holds_it ? address(buffer, memory, part.tile) + part.blocks.first * storage.block_bytes
                   : nullptr;
    }
    handles_[buffer].push_back(
        engine.make_handle(storage.home, addresses, part.blocks.size(), storage.block_bytes));
  }
}

Engine::Handle Workspace::make_token() { return tokens_.emplace_back(Engine::make_token()); }

std::byte* Workspace::address(int storage, int memory, int tile) const {
  return memories_[memory].get() + plan.origin(problem, storage, memory, tile);
}

std::byte* Workspace::address(int storage, const Segment& segment) const {
  return address(storage, memory_of(platform, segment.device), segment.tile);
}

void Workspace::prepare(int unit, int device) {
  std::vector<std::unique_ptr<Kernel>>& kernels = kernels_[device];
  kernels.resize(problem.tasks.size() + plan.chains.size());
  if (kernels[unit]) return;
  if (const int chain = unit - unit_of_chain(0); chain >= 0) {
    kernels[unit] = std::make_unique<ChainKernel>(
        problem, plan, plan.chains[chain], engine.device(device),
        memories_[memory_of(platform, device)].get() + plan.rooms_offset[device], [&](int task) {
          prepare(task, device);
          return kernels[task].get();
        });
    return;
  }
  const Task& wanted = problem.tasks[unit];
  const std::vector<Extent> extents = problem.extents(wanted);
  std::vector<BlockLayout> layouts;
  layouts.reserve(wanted.buffers.size());
  for (const int buffer : wanted.buffers) layouts.push_back(plan.placement.layout(problem, buffer));
  const Implementation& implementation = wanted.codelet->implementations[plan.placement.variant(
      problem, unit, device, platform.devices[device])];
  kernels[unit] = implementation.prepare({{wanted.arguments, extents, problem.precision},
                                          layouts,
                                          engine.device(device),
                                          implementation.variant,
                                          plan.chain_of_task[unit] >= 0});
}

const ChainKernel* Workspace::chain_kernel(int unit, int device) const {
  return unit < unit_of_chain(0) ? nullptr
                                 : static_cast<ChainKernel*>(kernels_[device][unit].get());
}

const Task& Workspace::task_of(int unit, int device) const {
  const ChainKernel* const chain = chain_kernel(unit, device);
  return chain != nullptr ? chain->task() : problem.tasks[unit];
}

double Workspace::tasks_in(int unit, int device) const {
  const ChainKernel* const chain = chain_kernel(unit, device);
  return chain != nullptr ? chain->tasks() : 1;
}

BoundTask Workspace::bind(int unit, const Segment& segment, const Naming& naming,
                          BlockRange blocks) const {
  const Task& wanted = task_of(unit, segment.device);
  const Tiling& tiling = plan.placement.tiling(wanted.dimension);
  BoundTask bound{.kernel = kernels_[segment.device][unit].get(),
                  .codelet = wanted.codelet,
                  .data = {},
                  .blocks = blocks.size() > 0 ? blocks : segment.blocks(tiling),
                  .cost = wanted.cost};
  const double share =
      static_cast<double>(bound.blocks.size()) / static_cast<double>(tiling.all().size());
  bound.cost.flops *= share;
  bound.cost.bytes *= share;
  bound.data.reserve(wanted.buffers.size());
  for (const int buffer : wanted.buffers)
    bound.data.push_back(problem.buffers[buffer].is_absent
                             ? nullptr
                             : address(rotations.storage(naming, buffer), segment));
  return bound;
}

}  // namespace taskrun
