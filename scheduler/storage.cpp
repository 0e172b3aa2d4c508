#include "scheduler/storage.hpp"

#include <algorithm>
#include <set>

#include "graphs/disjoint_sets.hpp"
#include "graphs/quantities.hpp"
#include "scheduler/chains.hpp"
#include "scheduler/ranks/holdings.hpp"

namespace taskrun {
namespace {

constexpr std::int64_t past_any_memory = std::int64_t{1} << 61;

// What the plan asks of a buffer. Buffers that rotate together swap storage, so they share one.
struct Demand {
  int last_stage = -1;
  bool several_stages = false;
  bool rotates = false;
  bool host_sees = false;  // an input, an output, or a scalar that ends a loop of stages
  int lender = -1;         // the memory of a host's array
  bool live_in = false;    // some stage reads what it did not write
  bool written = false;
  bool crosses_tiles = false;
  int halo = 0;
  bool wraps = false;

  struct InMemory {
    BlockRange blocks{};
    std::int64_t largest_tile = 0;
    bool needed_whole = false;
  };
  std::vector<InMemory> in;  // by memory
};

BlockRange hull(BlockRange a, BlockRange b) {
  return a.size() == 0 ? b : BlockRange{std::min(a.first, b.first), std::max(a.end, b.end)};
}

BlockRange widened(BlockRange range, std::int64_t by, BlockRange held) {
  return BlockRange{range.first - by, range.end + by}.within(held);
}

class Layout {
 public:
  Layout(const Problem& problem, const Platform& platform, Plan& plan)
      : problem_(problem),
        platform_(platform),
        plan_(plan),
        memories_(static_cast<int>(platform.devices.size())),
        rotating_(problem.buffers.size()),
        demands_(problem.buffers.size()) {
    for (Demand& asked : demands_) asked.in.resize(memories_);
  }

  void lay_out() {
    gather_demands();
    plan_.storage.resize(problem_.buffers.size());
    plan_.memory_bytes.assign(memories_, 0);
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer) shape_storage(buffer);

    // What crosses a link comes first in host memory, so that one call pins it all.
    for (const bool pinned : {true, false}) {
      for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer)
        if (plan_.storage[buffer].travels() == pinned) allot(buffer);
      if (pinned) plan_.pinned_bytes = plan_.memory_bytes[host_memory];
    }
    allot_rooms();
    for (int memory = 0; memory < memories_; ++memory) check_capacity(memory);
  }

 private:
  Demand& demand(int buffer) { return demands_[rotating_.leader(buffer)]; }
  [[nodiscard]] const Tiling& tiling(int buffer) const {
    return plan_.placement.tiling(problem_.buffers[buffer].split_dimension());
  }
  [[nodiscard]] BlockRange held(int buffer) const {
    return held_blocks(problem_, plan_.placement, buffer);
  }

  void gather_demands() {
    for (const Loop& loop : problem_.loops)
      for (const std::vector<int>& rotation : loop.rotations) rotating_.join(rotation);
    for (const Loop& loop : problem_.loops)
      for (const std::vector<int>& rotation : loop.rotations) demand(rotation[0]).rotates = true;
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer)
      if (problem_.buffers[buffer].is_input || problem_.buffers[buffer].is_output)
        note_exchange(buffer);
    for (const Step& step : problem_.standard_case)
      for (const int buffer : problem_.tasks[step.index].buffers)
        demand(buffer).host_sees = !problem_.buffers[buffer].is_absent;
    for (const int buffer : problem_.kept_at_pauses) demand(buffer).host_sees = true;
    note_convergence_tests(plan_.steps);
    for (const Loop& loop : problem_.loops)
      if (!loop.complaint.parts.empty())
        for (const int buffer : loop.watched_buffers()) demand(buffer).host_sees = true;
    for (int stage = 0; stage < std::ssize(plan_.stages); ++stage)
      for (const Use& use : plan_.stages[stage].uses) note_use(stage, use);
  }

  void note_exchange(int buffer) {
    Demand& asked = demand(buffer);
    const std::string& lender = problem_.buffers[buffer].lender;
    for (int memory = 0; memory < memories_; ++memory)
      if (lender == (memory == host_memory ? host_lender : platform_.devices[memory].name))
        asked.lender = memory;
    if (asked.lender < 0 && !lender.empty())
      throw InputError("'{}' is in the memory of {}, which is not among this job's devices",
                       problem_.buffers[buffer].name, lender);
    if (asked.lender <= host_memory) {
      asked.host_sees = true;
      return;
    }
    asked.in[asked.lender] = {.blocks = held(buffer), .needed_whole = true};
    asked.live_in = true;
  }

  void note_convergence_tests(const std::vector<PlanStep>& steps) {
    for (const PlanStep& step : steps) {
      if (step.loop < 0) continue;
      if (const int scalar = problem_.loops[step.loop].until; scalar >= 0)
        demand(scalar).host_sees = demand(scalar).several_stages = true;
      note_convergence_tests(step.body);
    }
  }

  void note_use(int stage, const Use& use) {
    Demand& asked = demand(use.buffer);
    asked.several_stages |= asked.last_stage >= 0 && asked.last_stage != stage;
    asked.last_stage = stage;
    asked.live_in |= use.reads;
    asked.written |= use.writes;
    if (!plan_.placement.joins_tasks()) asked.host_sees = asked.several_stages = true;
    for (const Segment& segment : plan_.stages[stage].segments) {
      const bool tiled = segment.tile != Segment::all_tiles;
      for (const int device : segment.devices()) {
        Demand::InMemory& there = asked.in[memory_of(platform_, device)];
        there.blocks = hull(there.blocks, reach_of(problem_, plan_, use, segment));
        if (use.wraps) there.blocks = held(use.buffer);
        if (!tiled || use.whole || use.wraps)
          there.needed_whole = true;
        else
          there.largest_tile =
              std::max(there.largest_tile, tiling(use.buffer).tile(segment.tile).size());
      }
      if (tiled && !use.whole) asked.halo = std::max(asked.halo, use.halo);
      asked.wraps |= use.wraps;
      asked.crosses_tiles |= tiled && use.leaves_tile();
    }
  }

  void shape_storage(int buffer) {
    const Demand& asked = demand(buffer);
    const Tiling& cut = tiling(buffer);
    Storage& storage = plan_.storage[buffer];
    storage.block_bytes = plan_.placement.block_bytes(problem_, buffer);
    storage.halo = std::max(asked.halo, problem_.buffers[buffer].ghosts);
    storage.wraps = asked.wraps || problem_.buffers[buffer].ghosts_wrap;
    storage.rotates = asked.rotates;
    storage.edge_blocks = divide_up(storage.halo, cut.block_width);
    storage.slabs.resize(memories_);

    int device_memories = 0;
    bool streamed = false;
    for (int memory = host_memory + 1; memory < memories_; ++memory) {
      if (asked.in[memory].blocks.size() == 0) continue;
      ++device_memories;
      storage.home = memory;
      storage.slabs[memory] = device_slab(asked, memory, held(buffer), storage.edge_blocks);
      streamed |= storage.slabs[memory].slot_blocks > 0;
    }
    const bool self_contained = device_memories == 0 || (!asked.host_sees && !asked.live_in);
    const bool tracked = asked.several_stages || !self_contained ||
                         (asked.written && asked.crosses_tiles) ||
                         (asked.rotates && device_memories > 0);
    const bool on_host = asked.host_sees || asked.in[host_memory].blocks.size() > 0 ||
                         (tracked && (device_memories > 1 || streamed));
    if (on_host) {
      storage.home = host_memory;
      storage.slabs[host_memory].blocks = held(buffer);
    }
    if (asked.lender >= 0) {
      storage.home = asked.lender;
      storage.slabs[asked.lender] = {.offset = 0, .blocks = held(buffer), .is_lent = true};
    }
    if (tracked && (on_host || device_memories > 0))
      cut_parts(storage, cut, held(buffer), streamed);
  }

  [[nodiscard]] Slab device_slab(const Demand& asked, int memory, BlockRange held,
                                 std::int64_t edge_blocks) const {
    // Edge parts are as wide as the widest halo, and a slab holds whole parts.
    const Slab resident{.blocks = widened(asked.in[memory].blocks, edge_blocks, held)};
    if (!plan_.placement.streams[memory] || asked.in[memory].needed_whole) return resident;
    const std::int64_t slot_blocks = asked.in[memory].largest_tile + 2 * edge_blocks;
    if (streaming_slots * slot_blocks >= resident.blocks.size()) return resident;
    return {.blocks = held, .slot_blocks = slot_blocks};
  }

  static void cut_parts(Storage& storage, const Tiling& cut, BlockRange held, bool streamed) {
    const BlockRange all = cut.all();
    if (cut.tiles() == 1 && cut.own().size() == all.size()) {
      storage.parts.push_back({all, 0});
      return;
    }
    const std::int64_t edge = storage.edge_blocks;
    std::set<std::int64_t> bounds{held.first, held.end};
    for (const std::int64_t at : cut.cuts) {
      for (const std::int64_t bound : {at - edge, at, at + edge}) {
        const bool is_an_end = bound != at && at % all.end == 0 && !storage.wraps;
        const std::int64_t place =
            storage.wraps && edge < all.end ? (bound + all.end) % all.end : bound;
        if (!is_an_end) bounds.insert(std::clamp(place, held.first, held.end));
      }
    }
    int tile = 0;
    for (auto first = bounds.begin(), end = std::next(first); end != bounds.end(); first = end++) {
      const bool is_own = cut.own().shared_with({*first, *end}) > 0;
      if (is_own && *first >= cut.tile(tile).end) ++tile;
      storage.parts.push_back({{*first, *end}, is_own ? tile : -1});
    }
    for (tile = 0; streamed && tile < cut.tiles(); ++tile) {
      const BlockRange own = cut.tile(tile);
      const BlockRange seen = widened(own, edge, held);
      for (const BlockRange ghost : {BlockRange{seen.first, own.first}, {own.end, seen.end}})
        if (ghost.size() > 0) storage.parts.push_back({ghost, tile, true});
    }
  }

  [[nodiscard]] std::int64_t slab_bytes(int buffer, int memory) const {
    return plan_.storage[buffer].bytes_in(memory);
  }

  void allot(int buffer) {
    constexpr std::int64_t page = 4096;
    constexpr std::int64_t large = 16 * page;
    for (int memory = 0; memory < memories_; ++memory) {
      const std::int64_t bytes = slab_bytes(buffer, memory);
      if (bytes == 0) continue;
      std::int64_t& used = plan_.memory_bytes[memory];
      // Large buffers start at different places in a page, or a sweep over dozens of them would
      // fight for the same few cache sets.
      const std::int64_t stagger = std::int64_t{buffer} * 5 * slab_alignment % page;
      if (bytes >= large && memory == host_memory) used = divide_up(used, page) * page + stagger;
      plan_.storage[buffer].slabs[memory].offset = used;
      used = std::min(used + divide_up(bytes, slab_alignment) * slab_alignment, past_any_memory);
    }
  }

  void allot_rooms() {
    std::vector<std::int64_t> bytes(memories_);
    for (const Chain& chain : plan_.chains)
      for (const Segment& segment : plan_.stages[chain.stage].segments)
        for (const int device : segment.devices())
          bytes[device] = std::max(
              bytes[device],
              chain.block_bytes * blocks_at_once(plan_, chain, segment, platform_.devices[device]));
    for (int device = 0; device < memories_; ++device) {
      std::int64_t& used = plan_.memory_bytes[memory_of(platform_, device)];
      plan_.rooms_offset.push_back(used);
      used = std::min(used + bytes[device], past_any_memory);
    }
  }

  void check_capacity(int memory) const {
    const bool is_host = memory == host_memory;
    const std::int64_t capacity =
        is_host ? platform_.host_bytes : platform_.devices[memory].memory_bytes;
    const double tables = is_host || !plan_.uses_device(memory) ? 0 : problem_.gpu_table_bytes();
    const double needed = static_cast<double>(plan_.memory_bytes[memory]) + tables;
    if (needed <= static_cast<double>(capacity)) return;
    int largest = 0;
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer)
      if (slab_bytes(buffer, memory) > slab_bytes(largest, memory)) largest = buffer;

    std::string detail;
    for (const int index : problem_.buffers[largest].dimensions) {
      const Dimension& dimension = problem_.dimensions[index];
      detail += fmt::format(", {} = {}{}", dimension.name, dimension.size, dimension.origin);
    }
    if (!is_host && demands_[rotating_.leader(largest)].in[memory].needed_whole)
      detail += ", and cannot stream since a task needs all of it at once";
    if (tables > 0) detail += "; tables take " + bytes_text(tables);
    throw InputError("{}: needs {} of {} memory, but {} is available; buffer '{}' takes {}{}",
                     problem_.files.front()->name(), bytes_text(needed),
                     is_host ? "host" : platform_.devices[memory].name,
                     bytes_text(static_cast<double>(capacity)), problem_.buffers[largest].name,
                     bytes_text(static_cast<double>(slab_bytes(largest, memory))), detail);
  }

  const Problem& problem_;
  const Platform& platform_;
  Plan& plan_;
  int memories_;
  mutable DisjointSets rotating_;
  std::vector<Demand> demands_;
};

}  // namespace

void lay_out_storage(const Problem& problem, const Platform& platform, Plan& plan) {
  Layout(problem, platform, plan).lay_out();
}

BlockRange reach_of(const Problem& problem, const Plan& plan, const Use& use,
                    const Segment& segment) {
  const Tiling& tiling = plan.placement.tiling(problem.buffers[use.buffer].split_dimension());
  const BlockRange held = held_blocks(problem, plan.placement, use.buffer);
  if (use.whole || (segment.tile == Segment::all_tiles && use.wraps)) return held;
  return widened(segment.blocks(tiling), divide_up(use.halo, tiling.block_width), held);
}

}  // namespace taskrun
