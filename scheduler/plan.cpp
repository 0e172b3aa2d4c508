#include "scheduler/plan.hpp"

#include <algorithm>

#include "scheduler/accesses.hpp"
#include "scheduler/chains.hpp"
#include "scheduler/fpga/designer.hpp"
#include "scheduler/simulator.hpp"
#include "scheduler/stages.hpp"
#include "scheduler/storage.hpp"

namespace taskrun {

std::int64_t Plan::origin(const Problem& problem, int buffer, int memory, int tile) const {
  const Storage& stored = storage[buffer];
  const Slab& slab = stored.slabs[memory];
  if (slab.slot_blocks == 0) return slab.offset - slab.blocks.first * stored.block_bytes;
  const Tiling& tiling = placement.tiling(problem.buffers[buffer].split_dimension());
  const std::int64_t in_slot = (tile % streaming_slots) * slab.slot_blocks + stored.edge_blocks;
  return slab.offset + (in_slot - tiling.tile(tile).first) * stored.block_bytes;
}

bool Plan::uses_device(int device) const {
  return std::any_of(stages.begin(), stages.end(), [device](const Stage& stage) {
    return std::any_of(stage.segments.begin(), stage.segments.end(),
                       [device](const Segment& segment) {
                         const std::span<const int> able = segment.devices();
                         return std::find(able.begin(), able.end(), device) != able.end();
                       });
  });
}

bool Plan::needs_device(int device) const {
  return uses_device(device) ||
         std::any_of(storage.begin(), storage.end(),
                     [device](const Storage& one) { return one.slabs[device].is_lent; });
}

Plan make_plan(const Problem& problem, const Platform& platform, Placement placement) {
  Plan plan;
  plan.placement = std::move(placement);
  form_stages(problem, platform, plan);
  form_chains(problem, platform, plan);
  design_fpgas(problem, platform, plan);
  lay_out_storage(problem, platform, plan);
  list_accesses(problem, platform, plan);
  plan.predicted = simulate(problem, platform, plan);
  return plan;
}

}  // namespace taskrun
