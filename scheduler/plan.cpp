#include "scheduler/plan.hpp"

#include <algorithm>

#include "scheduler/accesses.hpp"
#include "scheduler/estimate.hpp"
#include "scheduler/stages.hpp"
#include "scheduler/storage.hpp"

namespace taskrun {
namespace {

void add_busy_seconds(const Problem& problem, const Plan& plan, const std::vector<PlanStep>& steps,
                      double times, std::vector<double>& busy) {
  for (const PlanStep& step : steps) {
    if (step.stage < 0) {
      add_busy_seconds(problem, plan, step.body,
                       times * static_cast<double>(problem.loops[step.loop].count), busy);
      continue;
    }
    for (const Segment& segment : plan.stages[step.stage].segments)
      busy[segment.device] += times * segment.seconds;
  }
}

void predict(const Problem& problem, const Platform& platform, Plan& plan) {
  std::vector<double> busy(platform.devices.size());
  add_busy_seconds(problem, plan, plan.steps, 1, busy);
  plan.seconds = std::max(plan.placement.seconds, *std::max_element(busy.begin(), busy.end()));
  for (int device = 0; device < std::ssize(busy); ++device)
    if (device == 0 || busy[device] > 0)
      plan.joules += estimate_joules(platform.devices[device], plan.seconds, busy[device]);
}

}  // namespace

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
                       [device](const Segment& segment) { return segment.device == device; });
  });
}

Plan make_plan(const Problem& problem, const Platform& platform, Placement placement) {
  Plan plan;
  plan.placement = std::move(placement);
  form_stages(problem, platform, plan);
  lay_out_storage(problem, platform, plan);
  list_accesses(problem, platform, plan);
  predict(problem, platform, plan);
  return plan;
}

}  // namespace taskrun
