#include "scheduler/accesses.hpp"

#include "scheduler/ranks/messages.hpp"
#include "scheduler/storage.hpp"

namespace taskrun {
namespace {

Access access_of(const Use& use) {
  if (!use.writes) return Access::read;
  return use.reads ? Access::read_write : Access::write;
}

bool is_across_the_ends(BlockRange blocks, const Use& use, const Tiling& tiling, int tile) {
  const std::int64_t edge = divide_up(use.halo, tiling.block_width);
  const BlockRange seen{tiling.tile(tile).first - edge, tiling.tile(tile).end + edge};
  return blocks.overlaps(seen.shifted(tiling.all().end)) ||
         blocks.overlaps(seen.shifted(-tiling.all().end));
}

// A slot gets its tile and ghosts from the host, and gives the tile back before its next turn.
void add_streamed(const Use& use, const Storage& storage, BlockRange seen, Segment& segment) {
  for (int index = 0; index < std::ssize(storage.parts); ++index) {
    const Part& part = storage.parts[index];
    const auto as = [&](Access access) { return PartAccess{use.buffer, index, access}; };
    if (part.tile == segment.tile && !part.is_ghost) {
      segment.accesses.push_back(as(access_of(use)));
      segment.after.push_back(as(Access::read_write));  // this voids the copy in the slot
    } else if (use.halo == 0) {
      continue;
    } else if (part.tile == segment.tile) {
      // In host memory a ghost is the neighbour's edge itself, so "writing" it only renews it.
      segment.before.push_back(as(Access::write));
      segment.accesses.push_back(as(Access::read));
    } else if (!part.is_ghost && part.blocks.overlaps(seen)) {
      segment.before.push_back(as(Access::read));
      segment.after.push_back(as(Access::read));  // holds off the edge's next writer
    }
  }
}

class Lister {
 public:
  Lister(const Problem& problem, const Platform& platform, Plan& plan)
      : problem_(problem),
        platform_(platform),
        plan_(plan),
        finishing_stage_(problem.buffers.size(), -1) {
    find_finishing_stages(plan.steps, false);
  }

  void list(int stage_index) {
    Stage& stage = plan_.stages[stage_index];
    if (stage.exchanges(problem_) && stage.chore(problem_)->codelet->duty != Duty::transpose)
      return add_messages(*stage.chore(problem_), stage.segments.front());
    for (Segment& segment : stage.segments)
      for (const Use& use : stage.uses)
        add(use, finishing_stage_[use.buffer] == stage_index, segment);
  }

 private:
  // The stage after which an output is final, unless a loop of stages writes it last or it rotates.
  void find_finishing_stages(const std::vector<PlanStep>& steps, bool in_loop) {
    for (const PlanStep& step : steps) {
      if (step.stage < 0) {
        find_finishing_stages(step.body, true);
        continue;
      }
      for (const Use& use : plan_.stages[step.stage].uses)
        if (use.writes && !plan_.stages[step.stage].exchanges(problem_) &&
            problem_.buffers[use.buffer].is_output && !plan_.storage[use.buffer].rotates &&
            !plan_.placement.keeps(problem_, use.buffer) &&
            plan_.storage[use.buffer].home == host_memory)
          finishing_stage_[use.buffer] = in_loop ? -1 : step.stage;
    }
  }

  // Only the parts that travel, so that tasks on the others go on meanwhile.
  void add_messages(const Task& task, Segment& segment) const {
    const std::vector<Round> rounds = rounds_of(problem_, plan_.placement, task);
    for (const int buffer : task.buffers) {
      const Storage& storage = plan_.storage[buffer];
      for (int index = 0; index < std::ssize(storage.parts); ++index) {
        const Part& part = storage.parts[index];
        const BlockRange bytes{part.blocks.first * storage.block_bytes,
                               part.blocks.end * storage.block_bytes};
        const auto touches_it = [&](const Message& message) {
          return message.buffer == buffer &&
                 bytes.overlaps({message.offset, message.offset + message.bytes});
        };
        if (!part.is_ghost && std::ranges::any_of(rounds, [&](const Round& round) {
              return std::ranges::any_of(round, touches_it);
            }))
          segment.accesses.push_back({buffer, index, part.tile < 0 ? Access::write : Access::read});
      }
    }
  }

  void add(const Use& use, bool finishes, Segment& segment) const {
    const Storage& storage = plan_.storage[use.buffer];
    const int memory = memory_of(platform_, segment.device);
    const bool streamed = storage.slabs[memory].slot_blocks > 0;
    if (streamed) segment.slot = segment.tile % streaming_slots;
    if (storage.parts.empty()) return;
    if (streamed) {
      const Use widest{.buffer = use.buffer, .halo = storage.halo};
      add_streamed(use, storage, reach_of(problem_, plan_, widest, segment), segment);
      return;
    }
    // Parts lie in order, and ghosts come last.
    const BlockRange reach = reach_of(problem_, plan_, use, segment);
    const Tiling& tiling = plan_.placement.tiling(problem_.buffers[use.buffer].split_dimension());
    const BlockRange searched = use.wraps ? tiling.all() : reach;
    const auto is_before = [&](const Part& part) {
      return !part.is_ghost && part.blocks.end <= searched.first;
    };
    for (auto part = static_cast<int>(
             std::partition_point(storage.parts.begin(), storage.parts.end(), is_before) -
             storage.parts.begin());
         part < std::ssize(storage.parts) && !storage.parts[part].is_ghost &&
         storage.parts[part].blocks.overlaps(searched);
         ++part) {
      if (const BlockRange blocks = storage.parts[part].blocks;
          !blocks.overlaps(reach) && !is_across_the_ends(blocks, use, tiling, segment.tile))
        continue;
      segment.accesses.push_back({use.buffer, part, access_of(use)});
      if (plan_.placement.manner == Manner::round_trips && memory != host_memory &&
          !problem_.buffers[use.buffer].is_unread && storage.home == host_memory)
        segment.after.push_back({use.buffer, part, Access::read_write});
      else if (finishes && (memory != host_memory || !segment.candidates.empty()))
        segment.after.push_back({use.buffer, part, Access::read});
    }
  }

  const Problem& problem_;
  const Platform& platform_;
  Plan& plan_;
  std::vector<int> finishing_stage_;
};

}  // namespace

void list_accesses(const Problem& problem, const Platform& platform, Plan& plan) {
  Lister lister(problem, platform, plan);
  for (int stage = 0; stage < std::ssize(plan.stages); ++stage) lister.list(stage);
}

}  // namespace taskrun
