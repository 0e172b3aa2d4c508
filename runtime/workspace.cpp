#include "runtime/workspace.hpp"

#include <algorithm>

#include "devices/cpu/topology.hpp"
#include "runtime/fpga_setup.hpp"
#include "scheduler/chains.hpp"
#include "scheduler/ranks/holdings.hpp"

namespace taskrun {
namespace {

std::ptrdiff_t count_cpus(const Platform& platform) {
  return std::count_if(platform.devices.begin(), platform.devices.end(),
                       [](const DeviceInfo& device) { return !device.own_memory; });
}

// Whatever a user's code throws becomes an error that names its task.
class UsersKernel : public Kernel {
 public:
  UsersKernel(const Task& task, const Implementation& implementation, const KernelSetup& setup)
      : task_(task) {
    guarded([&] { kernel_ = implementation.prepare(setup); });
  }

  void run(void* const* data, BlockRange blocks, Stream stream) const override {
    guarded([&] { kernel_->run(data, blocks, stream); });
  }

 private:
  template <class Action>
  void guarded(const Action& action) const {
    const auto failure = [this](const char* cause) {
      return RunError("{}: task '{}' failed: {}", task_.place.text(), task_.codelet->name, cause);
    };
    try {
      action();
    } catch (const std::exception& error) {
      throw failure(error.what());
    } catch (...) {
      throw failure("it threw something that is no std::exception");
    }
  }

  const Task& task_;
  std::unique_ptr<Kernel> kernel_;
};

}  // namespace

Workspace::Workspace(const Problem& problem, const Platform& platform, const Plan& plan,
                     Engine& engine, const Loans& loans)
    : problem(problem),
      platform(platform),
      plan(plan),
      engine(engine),
      rotations(problem),
      memories_(platform.devices.size()),
      handles_(problem.buffers.size()),
      kernels_(platform.devices.size()) {
  for (const Chain& chain : plan.chains) feeding_tasks_.merge(feeding_tasks(problem, chain));
  allocate();
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    if (plan.storage[buffer].is_lent())
      lend(buffer, loans.at(buffer));
    else
      make_handles(buffer);
  }
}

Workspace::~Workspace() {
  const Engine::Awake awake(engine);
  for (int buffer = 0; buffer < std::ssize(handles_); ++buffer) release_handles(buffer);
  std::for_each(tokens_.begin(), tokens_.end(), Engine::release);
}

void Workspace::allocate() {
  for (int memory = 0; memory < std::ssize(memories_); ++memory)
    if (plan.memory_bytes[memory] > 0)
      memories_[memory] = engine.device(memory).allocate(plan.memory_bytes[memory]);
  for (const auto& entry : plan.designs)
    set_up_fpga(problem, plan, entry.first, dynamic_cast<FpgaDevice&>(engine.device(entry.first)),
                memories_[entry.first].get());
  bind_tiles_to_numa_nodes();

  // Page faults belong to set-up, and all threads can share them.
  constexpr std::int64_t page = 4096;
  constexpr std::int64_t huge_page = 2 << 20;
  std::byte* const host = memories_[host_memory].get();
  const std::int64_t bytes = plan.memory_bytes[host_memory];
  std::vector<BlockRange> gaps;  // between the ghosts at a buffer's two ends
  for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
    if (!problem.buffers[buffer].ghosts_wrap || plan.storage[buffer].bytes_in(host_memory) == 0)
      continue;
    const std::vector<BlockRange> needed =
        needed_blocks(problem, buffer, plan.placement.layout(problem, buffer).width, problem.rank);
    const std::int64_t block_bytes = plan.storage[buffer].block_bytes;
    gaps.push_back(
        BlockRange{needed.front().end * block_bytes, needed.back().first * block_bytes}.shifted(
            plan.origin(problem, buffer, host_memory, Segment::all_tiles)));
  }
  engine.host_cpu().parallel_for(divide_up(bytes, huge_page), [&](auto first, auto end) {
    for (std::int64_t at = first * huge_page; at < std::min(end * huge_page, bytes); at += page)
      if (std::ranges::none_of(gaps,
                               [at](BlockRange gap) { return gap.first <= at && at < gap.end; }))
        host[at] = {};
  });

  if (plan.pinned_bytes > 0) pinning_ = pin(host, plan.pinned_bytes);
}

std::shared_ptr<void> Workspace::pin(std::byte* host, std::int64_t bytes) const {
  for (int memory = host_memory + 1; memory < std::ssize(memories_); ++memory)
    if (platform.devices[memory].own_memory && plan.needs_device(memory))
      if (std::shared_ptr<void> pinning = engine.device(memory).pin(host, bytes)) return pinning;
  return nullptr;
}

void Workspace::lend(int buffer, std::byte* array) {
  const Engine::Awake awake(engine);
  release_handles(buffer);
  Loan& loan = loans_[buffer] = {array};
  if (array == nullptr) return;
  const BlockLayout layout = plan.placement.layout(problem, buffer);
  if (plan.storage[buffer].home == host_memory && plan.storage[buffer].travels())
    loan.pinning = pin(array, layout.elements(plan.storage[buffer].slabs[host_memory].blocks) *
                                  problem.element_bytes(buffer));
  make_handles(buffer);
}

void Workspace::release_handles(int buffer) {
  std::for_each(handles_[buffer].begin(), handles_[buffer].end(), Engine::release);
  handles_[buffer].clear();
}

void Workspace::forget_kernels(int task) {
  for (std::vector<std::unique_ptr<Kernel>>& kernels : kernels_) {
    if (kernels.empty()) continue;
    kernels[task].reset();
    if (const int chain = plan.chain_of_task[task]; chain >= 0)
      kernels[unit_of_chain(chain)].reset();
  }
}

// A tile lives beside the CPU that first works on it.
void Workspace::bind_tiles_to_numa_nodes() const {
  std::vector<bool> bound(problem.buffers.size());
  for (const Stage& stage : plan.stages) {
    if (stage.segments.front().device == stage.segments.back().device || count_cpus(platform) == 1)
      continue;
    for (const Use& use : stage.uses) {
      if (use.whole || stage.dimension < 0 || bound[use.buffer] ||
          plan.storage[use.buffer].is_lent())
        continue;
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
  if (!engine.has_workers()) return;
  const Storage& storage = plan.storage[buffer];
  const BlockLayout layout = plan.placement.layout(problem, buffer);
  std::vector<std::byte*> addresses(memories_.size());
  for (const Part& part : storage.parts) {
    for (int memory = 0; memory < std::ssize(memories_); ++memory) {
      const Slab& slab = storage.slabs[memory];
      const bool holds_it = slab.exists() && slab.blocks.first <= part.blocks.first &&
                            part.blocks.end <= slab.blocks.end &&
                            (part.tile >= 0 || slab.slot_blocks == 0);
      addresses[memory] =
          holds_it ? address(buffer, memory, part.tile) + part.blocks.first * storage.block_bytes
                   : nullptr;
    }
    const std::int64_t bytes = storage.is_lent()
                                   ? layout.elements(part.blocks) * problem.element_bytes(buffer)
                                   : part.blocks.size() * storage.block_bytes;
    handles_[buffer].push_back(engine.make_handle(storage.home, addresses, bytes));
  }
}

Engine::Handle Workspace::make_token() { return tokens_.emplace_back(Engine::make_token()); }

std::byte* Workspace::address(int storage, int memory, int tile) const {
  if (const Slab& slab = plan.storage[storage].slabs[memory]; slab.is_lent)
    return loans_.at(storage).array - slab.blocks.first * plan.storage[storage].block_bytes;
  if (!memories_[memory]) return nullptr;  // a rank that has no points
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
  if (plan.designs.contains(device)) {
    kernels[unit] = prepare_on_fpga(problem, plan, unit, device,
                                    dynamic_cast<FpgaDevice&>(engine.device(device)));
    return;
  }
  const Task& wanted = problem.tasks[unit];
  const std::vector<Extent> extents = problem.extents(wanted);
  std::vector<BlockLayout> layouts;
  layouts.reserve(wanted.buffers.size());
  for (const int buffer : wanted.buffers) layouts.push_back(plan.placement.layout(problem, buffer));
  const Implementation& implementation = wanted.codelet->implementations[plan.placement.variant(
      problem, unit, device, platform.devices[device])];
  const KernelSetup setup{{wanted.arguments, extents, problem.precision},
                          layouts,
                          engine.device(device),
                          implementation.variant,
                          feeding_tasks_.contains(unit),
                          wanted.allowed_error};
  kernels[unit] = wanted.codelet->is_users
                      ? std::make_unique<UsersKernel>(wanted, implementation, setup)
                      : implementation.prepare(setup);
}

std::optional<double> Workspace::measured_error(int task, int device) const {
  const std::vector<std::unique_ptr<Kernel>>& kernels = kernels_[device];
  return task < std::ssize(kernels) && kernels[task] ? kernels[task]->measured_error()
                                                     : std::nullopt;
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
                  .cost = wanted.cost,
                  .grain = tiling.blocks_in_a_pass()};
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
