// Data are followed as symbols. Each stretch of a buffer holds a hash of the task that wrote it and
// of all that this task read, so the plan gives the program's hashes only if every task read the
// right version in the right memory.
#include "tests/support/plan_checker.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "scheduler/simulator.hpp"

namespace taskrun::test {
namespace {

using Hash = std::uint64_t;
using Names = std::vector<int>;  // the storage of each buffer

constexpr Hash garbage = 0;
constexpr double slack = 1 + 1e-9;

Hash mixed(Hash a, Hash b) {
  a = (a ^ b) * 0x9E3779B97F4A7C15 + b;
  return (a ^ a >> 29) | 1;
}

template <class... Args>
void require(bool holds, fmt::format_string<Args...> fault, Args&&... args) {
  if (!holds) throw std::logic_error(fmt::format(fault, std::forward<Args>(args)...));
}

class Checker {
 public:
  Checker(const Problem& problem, const Platform& platform, const Plan& plan,
          const std::vector<Event>& events)
      : problem_(problem),
        platform_(platform),
        plan_(plan),
        events_(events),
        bounds_(problem.dimensions.size() + 1) {
    bounds_[0] = {0, 1};
    for (size_t dimension = 0; dimension < problem.dimensions.size(); ++dimension)
      bounds_[dimension + 1].insert(plan.placement.tilings[dimension].cuts.begin(),
                                    plan.placement.tilings[dimension].cuts.end());
    for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer)
      for (const Part& part : plan.storage[buffer].parts)
        bounds_[dimension_of(buffer) + 1].insert({part.blocks.first, part.blocks.end});
  }

  // Slabs lie inside their memory, and apart.
  void check_memory() const {
    for (size_t memory = 0; memory < platform_.devices.size(); ++memory) {
      std::map<std::int64_t, std::int64_t> taken;
      for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer) {
        const Slab& slab = plan_.storage[buffer].slabs[memory];
        if (slab.offset < 0 || slab.is_lent) continue;
        const Buffer& declared = problem_.buffers[buffer];
        std::int64_t bytes = problem_.element_bytes(buffer) *
                             (slab.slot_blocks > 0 ? 3 * slab.slot_blocks : slab.blocks.size());
        for (size_t axis = 0; axis < declared.dimensions.size() && !declared.one_per_block; ++axis)
          bytes *= axis + 1 < declared.dimensions.size()
                       ? problem_.dimensions[declared.dimensions[axis]].size
                       : width_of(buffer);
        require(taken.emplace(slab.offset, slab.offset + bytes).second,
                "memory: two slabs start together");
      }
      std::int64_t end = 0;
      for (const auto& [first, last] : taken)
        require(std::exchange(end, last) <= first, "memory: slabs overlap");
      require(end <= plan_.memory_bytes[memory] &&
                  plan_.memory_bytes[memory] <=
                      (memory == 0 ? platform_.host_bytes : platform_.devices[memory].memory_bytes),
              "memory: {} overflows", platform_.devices[memory].name);
    }
  }

  // A device, and a direction of a link, does one thing at a time, and takes its time for it.
  void check_resources() const {
    std::map<std::tuple<bool, int, int>, std::multimap<double, double>> uses;
    for (const Event& event : events_) {
      const DeviceInfo& device = platform_.devices[event.device];
      require(device.takes_tasks || records(event), "order: {} may not work", device.name);
      if (event.kind == Event::Kind::run) {
        require((event.end - event.start) * slack + 1e-12 >=
                    plan_.stages[event.stage].segments[event.segment].estimate.seconds,
                "order: a segment is too quick");
        uses[{true, event.device, 0}].emplace(event.start, event.end);
        continue;
      }
      const Link& link = platform_.links[device.link];
      require((event.end - event.start) * slack + 1e-12 >=
                  event.bytes / (event.direction == inward ? link.rate_in : link.rate_out),
              "order: a move is too quick");
      if (link.contended)
        uses[{false, device.link, event.direction}].emplace(event.start, event.end);
    }
    for (const auto& entry : uses) {
      double free = 0;
      for (const auto& [start, end] : entry.second)
        require(std::exchange(free, end) <= start * slack,
                "order: a device or link does two things at once");
    }
  }

  void check_goal(const Goal& goal) const {
    double watts = 0;
    for (const DeviceInfo& device : platform_.devices)
      watts += device.takes_tasks || !device.own_memory ? device.idle_watts : 0;
    std::multimap<double, double> changes;
    for (const Event& event : events_) {
      require(!goal.deadline || event.end <= *goal.deadline * slack, "deadline: work ends at {}",
              event.end);
      if (event.end == event.start) continue;
      changes.emplace(event.start * slack, event.joules / (event.end - event.start));
      changes.emplace(event.end / slack, -event.joules / (event.end - event.start));
    }
    for (const auto& [time, change] : changes) {
      watts += change;
      require(!goal.power_cap || watts <= *goal.power_cap * slack, "cap: {} W at {}", watts, time);
    }
  }

  void check_data() {
    Cells expected;
    for (const auto& [where, value] : inputs())
      expected[{0, std::get<1>(where), -1, std::get<3>(where)}] = value;
    Names program_names = own_names();
    execute(problem_.steps, program_names, -1, [&](int storage, std::int64_t block, bool) -> Hash& {
      return expected[{0, storage, -1, block}];
    });

    cells_ = inputs();
    Names names = own_names();
    assign_names(plan_.steps, names);
    require(std::none_of(events_.begin() + static_cast<std::ptrdiff_t>(next_event_), events_.end(),
                         is_run),
            "order: there are more segments than the plan has");
    replay_in_time_order();
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer) {
      if (!problem_.buffers[buffer].is_output) continue;
      for (const std::int64_t block : cells_in(buffer, all_of(buffer))) {
        bool is_found = false;
        for (const int memory : memories_between_runs(buffer))
          is_found |= cells_[{memory, names[buffer], -1, block}] ==
                      expected[{0, program_names[buffer], -1, block}];
        require(is_found, "data: the output '{}' is wrong from block {}",
                problem_.buffers[buffer].name, block);
      }
    }
  }

 private:
  // Memory, storage, the tile whose slot it is or else -1, and first block.
  using Cell = std::tuple<int, int, int, std::int64_t>;
  using Cells = std::map<Cell, Hash>;

  static bool is_run(const Event& event) { return event.kind == Event::Kind::run; }
  [[nodiscard]] bool records(const Event& event) const {
    if (!is_run(event) || event.device != 0) return false;
    const std::vector<Step>& steps = plan_.stages[event.stage].steps;
    return steps.size() == 1 && !steps[0].is_loop() &&
           !problem_.tasks[steps[0].index].codelet->computes();
  }
  [[nodiscard]] int dimension_of(int buffer) const {
    return problem_.buffers[buffer].split_dimension();
  }
  [[nodiscard]] std::int64_t width_of(int buffer) const {
    return dimension_of(buffer) < 0 ? 1 : plan_.placement.tilings[dimension_of(buffer)].block_width;
  }
  [[nodiscard]] BlockRange all_of(int buffer) const {
    return {0, *bounds_[dimension_of(buffer) + 1].rbegin()};
  }

  [[nodiscard]] std::vector<std::int64_t> cells_in(int buffer, BlockRange blocks) const {
    const std::set<std::int64_t>& bounds = bounds_[dimension_of(buffer) + 1];
    return {std::prev(bounds.upper_bound(std::max<std::int64_t>(blocks.first, 0))),
            bounds.lower_bound(std::min(blocks.end, *bounds.rbegin()))};
  }

  [[nodiscard]] Names own_names() const {
    Names names(problem_.buffers.size());
    std::iota(names.begin(), names.end(), 0);
    return names;
  }

  // Where an input is found, and where an output may be left.
  [[nodiscard]] std::vector<int> memories_between_runs(int buffer) const {
    const Buffer& declared = problem_.buffers[buffer];
    std::vector<int> memories;
    for (int memory = 0; memory < std::ssize(platform_.devices); ++memory)
      if ((problem_.is_hosted ? declared.is_resident : plan_.placement.resident) ||
          declared.lender == platform_.devices[memory].name)
        memories.push_back(memory);
    return memories.empty() ? std::vector{0} : memories;
  }

  [[nodiscard]] Cells inputs() const {
    Cells cells;
    for (int buffer = 0; buffer < std::ssize(problem_.buffers); ++buffer)
      for (const int memory :
           problem_.buffers[buffer].is_input ? memories_between_runs(buffer) : std::vector<int>())
        for (const std::int64_t block : cells_in(buffer, all_of(buffer)))
          cells[{memory, buffer, -1, block}] = mixed(mixed(1, buffer), block);
    return cells;
  }

  static void rotate(const Loop& loop, Names& names) {
    for (const std::vector<int>& rotation : loop.rotations) {
      const int first = names[rotation.front()];
      for (size_t i = 0; i < rotation.size(); ++i)
        names[rotation[i]] = i + 1 < rotation.size() ? names[rotation[i + 1]] : first;
    }
  }

  // On one tile, or on all for -1. `at` gives a cell's value, and is told whether it will be
  // written.
  template <class At>
  void execute(const std::vector<Step>& steps, Names& names, int tile, const At& at) const {
    for (const Step& step : steps) {
      if (!step.is_loop()) {
        execute_task(step.index, names, tile, at);
        continue;
      }
      for (std::int64_t iteration = 0; iteration < problem_.loops[step.index].count; ++iteration) {
        execute(problem_.loops[step.index].steps, names, tile, at);
        rotate(problem_.loops[step.index], names);
      }
    }
  }

  template <class At>
  void execute_task(int index, const Names& names, int tile, const At& at) const {
    const Task& task = problem_.tasks[index];
    const std::vector<std::int64_t> cuts = task.dimension < 0
                                               ? std::vector<std::int64_t>{0, 1}
                                               : plan_.placement.tilings[task.dimension].cuts;
    const auto is_absent = [&](size_t port) {
      return problem_.buffers[task.buffers[port]].is_absent;
    };
    std::vector<std::tuple<int, std::int64_t, Hash>> results;
    for (int own = std::max(tile, 0); own < (tile < 0 ? std::ssize(cuts) - 1 : tile + 1); ++own) {
      const auto cells_of = [&](size_t port, std::int64_t halo) {
        const int buffer = task.buffers[port];
        const std::int64_t edge = (halo + width_of(buffer) - 1) / width_of(buffer);
        const bool is_whole = task.codelet->port(port).reach == Reach::whole ||
                              dimension_of(buffer) != task.dimension;
        const BlockRange seen{cuts[own] - edge, cuts[own + 1] + edge};
        auto cells = cells_in(buffer, is_whole ? all_of(buffer) : seen);
        for (const std::int64_t turn : {-cuts.back(), cuts.back()})
          if (!is_whole && task.codelet->port(port).wraps &&
              seen.shifted(turn).overlaps(all_of(buffer)))
            for (const std::int64_t cell : cells_in(buffer, seen.shifted(turn)))
              cells.push_back(cell);
        return cells;
      };
      Hash result = mixed(2, index);
      for (size_t port = 0; port < task.buffers.size(); ++port) {
        if (task.codelet->port(port).access == Access::write || is_absent(port)) continue;
        for (const std::int64_t block : cells_of(port, task.halo(port))) {
          const Hash read = at(names[task.buffers[port]], block, false);
          require(read != garbage, "data: {} reads '{}' where it is not", task.codelet->name,
                  problem_.buffers[task.buffers[port]].name);
          result = mixed(result, read);
        }
      }
      for (size_t port = 0; port < task.buffers.size(); ++port)
        if (task.codelet->port(port).access != Access::read && !is_absent(port))
          for (const std::int64_t block : cells_of(port, 0))
            results.emplace_back(names[task.buffers[port]], block,
                                 mixed(mixed(result, port), block));
    }
    for (const auto& [storage, block, value] : results) at(storage, block, true) = value;
  }

  void rotate_through(const std::vector<Step>& steps, Names& names) const {
    for (const Step& step : steps) {
      for (std::int64_t iteration = 0;
           step.is_loop() && iteration < problem_.loops[step.index].count; ++iteration) {
        rotate_through(problem_.loops[step.index].steps, names);
        rotate(problem_.loops[step.index], names);
      }
    }
  }

  // Segments are listed in the plan's order, which tells what each name means to them.
  void assign_names(const std::vector<PlanStep>& steps, Names& names) {
    for (const PlanStep& step : steps) {
      for (std::int64_t iteration = 0;
           step.stage < 0 && iteration < problem_.loops[step.loop].count; ++iteration) {
        assign_names(step.body, names);
        rotate(problem_.loops[step.loop], names);
      }
      if (step.stage < 0) continue;
      for (int segment = 0; segment < std::ssize(plan_.stages[step.stage].segments);
           ++segment, ++next_event_) {
        while (next_event_ < events_.size() && !is_run(events_[next_event_])) ++next_event_;
        require(next_event_ < events_.size() && events_[next_event_].stage == step.stage &&
                    events_[next_event_].segment == segment,
                "order: a segment is missing");
        if (namings_.empty() || namings_.back() != names) namings_.push_back(names);
        naming_of_event_[next_event_] = namings_.size() - 1;
      }
      rotate_through(plan_.stages[step.stage].steps, names);
    }
  }

  [[nodiscard]] Cell cell(int memory, int storage, int tile, std::int64_t block) const {
    const Slab& slab = plan_.storage[storage].slabs[memory];
    require(slab.offset >= 0 && slab.blocks.first <= block && block < slab.blocks.end,
            "memory: '{}' has no room on {}", problem_.buffers[storage].name,
            platform_.devices[memory].name);
    return {memory, storage, slab.slot_blocks > 0 ? tile : -1, block};
  }

  // An event reads when it starts, and writes when it ends. What it read must last until then.
  void replay_in_time_order() {
    std::vector<std::tuple<double, bool, size_t>> moments;
    for (size_t index = 0; index < events_.size(); ++index)
      moments.insert(moments.end(),
                     {{events_[index].start, true, index}, {events_[index].end, false, index}});
    std::sort(moments.begin(), moments.end());
    std::map<size_t, std::pair<Cells, Cells>> under_way;  // what each has read, and will write
    for (const auto& [time, starts, index] : moments) {
      auto& [read, written] = under_way[index];
      if (starts) {
        begin(index, read, written);
        continue;
      }
      for (const auto& [where, value] : read)
        require(cells_[where] == value, "order: '{}' changes while it is read",
                problem_.buffers[std::get<1>(where)].name);
      for (const auto& [where, value] : written) store(where, value);
      under_way.erase(index);
    }
  }

  // Tiles that share a slot push each other out.
  void store(const Cell& where, Hash value) {
    const auto [memory, storage, tile, block] = where;
    if (tile >= 0)
      if (const int before = std::exchange(
              tenants_.try_emplace({memory, storage, tile % 3}, tile).first->second, tile);
          before != tile)
        cells_.erase(cells_.lower_bound({memory, storage, before, 0}),
                     cells_.lower_bound({memory, storage, before + 1, 0}));
    cells_[where] = value;
  }

  void begin(size_t index, Cells& read, Cells& written) {
    const Event& event = events_[index];
    const int memory = platform_.devices[event.device].own_memory ? event.device : 0;
    for (const Claim& claim : event.parts) {
      const Part& part = plan_.storage[claim.storage].parts[claim.part];
      for (const std::int64_t block : cells_in(claim.storage, part.blocks)) {
        Cell from = cell(0, claim.storage, part.tile, block);
        Cell to = cell(memory, claim.storage, part.tile, block);
        if (event.direction == outward) std::swap(from, to);
        written[to] = read[from] = cells_[from];
      }
    }
    if (!is_run(event)) return;
    const Stage& stage = plan_.stages[event.stage];
    const int tile = stage.segments[event.segment].tile;
    Names names = namings_[naming_of_event_.at(index)];
    Cells passing;  // what has a room in a chain begins and ends with the segment
    const auto has_room = [&](int buffer) {
      return std::any_of(plan_.chains.begin(), plan_.chains.end(), [&](const Chain& chain) {
        return chain.stage == event.stage && chain.rooms.contains(buffer);
      });
    };
    execute(stage.steps, names, tile,
            [&, &changes = written](int storage, std::int64_t block, bool writes) -> Hash& {
              if (has_room(storage)) return passing[{memory, storage, tile, block}];
              const Cell where = cell(memory, storage, tile, block);
              return writes || changes.contains(where) ? changes[where]
                                                       : read[where] = cells_[where];
            });
  }

  const Problem& problem_;
  const Platform& platform_;
  const Plan& plan_;
  const std::vector<Event>& events_;
  std::vector<std::set<std::int64_t>> bounds_;  // of the cells: for scalars, then by dimension
  Cells cells_;
  std::map<std::tuple<int, int, int>, int> tenants_;
  std::vector<Names> namings_;
  std::map<size_t, size_t> naming_of_event_;
  size_t next_event_ = 0;
};

}  // namespace

std::string fault_in_timetable(const Problem& problem, const Platform& platform, const Plan& plan,
                               const Goal& goal, const std::vector<Event>& events) {
  try {
    Checker checker(problem, platform, plan, events);
    checker.check_memory();
    checker.check_resources();
    checker.check_goal(goal);
    checker.check_data();
    return "";
  } catch (const std::logic_error& fault) {
    return fault.what();
  }
}

std::string fault_in_plan(const Problem& problem, const Platform& platform, const Plan& plan,
                          const Goal& goal) {
  if (goal.deadline && plan.predicted.seconds > *goal.deadline)
    return "deadline: the prediction is later";
  Problem shortened = problem;
  for (Loop& loop : shortened.loops) loop.count = loop.count > 12 ? 6 + loop.count % 6 : loop.count;
  std::vector<Event> events;
  simulate(shortened, platform, plan, &events, true);
  return fault_in_timetable(shortened, platform, plan, goal, events);
}

}  // namespace taskrun::test
