#include "scheduler/chains.hpp"

#include <algorithm>
#include <map>

#include "scheduler/footprint.hpp"

namespace taskrun {
namespace {

constexpr double most_launches_in_a_loop = 500;  // a GPU's graph holds each

// Consecutive steps that any block can go through on its own.
struct Run {
  int dimension = -1;
  std::vector<Step> steps{};
  Footprint footprint{};
  int tasks = 0;
  bool takes_fields = false;

  [[nodiscard]] bool is_like(const Run& other) const {
    return dimension == other.dimension && takes_fields == other.takes_fields;
  }
};

class ChainFinder {
 public:
  ChainFinder(const Problem& problem, const Platform& platform, Plan& plan)
      : problem_(problem), platform_(platform), plan_(plan), is_kept_(problem.buffers.size()) {
    for (size_t buffer = 0; buffer < is_kept_.size(); ++buffer) {
      is_kept_[buffer] = problem.buffers[buffer].is_input || problem.buffers[buffer].is_output;
      has_unread_ |= problem.buffers[buffer].is_unread;
    }
    for (const int buffer : problem.kept_at_pauses) is_kept_[buffer] = true;
    for (const Step& step : problem.standard_case) keep_buffers_of(step.index);
    for (const Loop& loop : problem.loops) {
      for (const int buffer : loop.watched_buffers()) is_kept_[buffer] = true;
      for (const std::vector<int>& rotation : loop.rotations)
        for (const int buffer : rotation) is_kept_[buffer] = true;
    }
  }

  // Gives, by buffer, whether its values matter outside of single passes through chains.
  std::vector<bool> find() && {
    for (stage_ = 0; stage_ < std::ssize(plan_.stages); ++stage_)
      find_in(plan_.stages[stage_].steps);
    return std::move(is_kept_);
  }

 private:
  void keep_buffers_of(int task) {
    for (const int buffer : problem_.tasks[task].buffers) is_kept_[buffer] = true;
  }

  void find_in(const std::vector<Step>& steps) {
    if (steps.size() == 1 && !steps.front().is_loop() && !has_unread_)
      return leave_out(steps.front());
    Run open;
    for (const Step& step : steps) {
      Run next;
      if (!describe(step, next) || next.footprint.crosses_tiles() ||
          (step.is_loop() && is_long(step))) {
        close(std::exchange(open, {}));
        leave_out(step);
        continue;
      }
      if (!next.is_like(open) || open.footprint.crosses_tiles_with(next.footprint))
        close(
            std::exchange(open, {.dimension = next.dimension, .takes_fields = next.takes_fields}));
      open.steps.push_back(step);
      open.footprint.add(next.footprint);
      open.tasks += next.tasks;
    }
    close(std::move(open));
  }

  void leave_out(const Step& step) {
    if (step.is_loop())
      find_in(problem_.loops[step.index].steps);
    else
      keep_buffers_of(step.index);
  }

  // False if the step cannot be in a chain.
  bool describe(const Step& step, Run& run) const {
    if (step.is_loop()) {
      const Loop& loop = problem_.loops[step.index];
      return loop.until < 0 && loop.rotations.empty() &&
             std::all_of(loop.steps.begin(), loop.steps.end(),
                         [&](const Step& inner) { return describe(inner, run); });
    }
    const Task& task = problem_.tasks[step.index];
    const Run own{.dimension = task.dimension, .takes_fields = task.codelet->takes_fields};
    if (task.dimension < 0 || !task.codelet->computes() || (run.tasks > 0 && !own.is_like(run)) ||
        !(own.takes_fields || has_blocks_for_all(task.dimension)))
      return false;
    run.dimension = own.dimension;
    run.takes_fields = own.takes_fields;
    run.footprint.add(problem_, task);
    ++run.tasks;
    return true;
  }

  template <class Test>
  [[nodiscard]] bool holds_for_some_segment(const Test& test) const {
    for (const Segment& segment : plan_.stages[stage_].segments)
      for (const int device : segment.devices())
        if (test(segment, platform_.devices[device])) return true;
    return false;
  }

  // With fewer blocks than threads, tasks side by side use a CPU better, and are as small.
  [[nodiscard]] bool has_blocks_for_all(int dimension) const {
    const std::int64_t blocks = plan_.placement.tiling(dimension).own().size();
    return !holds_for_some_segment([blocks](const Segment&, const DeviceInfo& device) {
      return device.kind == DeviceKind::cpu && blocks < device.threads;
    });
  }

  [[nodiscard]] bool is_long(const Step& loop) const {
    return holds_for_some_segment([&](const Segment& segment, const DeviceInfo& device) {
      double seconds = 0;
      double launches = 0;
      problem_.for_each_task({loop}, [&](int index, double times) {
        const Task& task = problem_.tasks[index];
        const auto at_once = blocks_at_once(
            plan_, {.dimension = task.dimension, .takes_fields = task.codelet->takes_fields},
            segment, device);
        const auto all = plan_.placement.tiling(task.dimension).all().size();
        seconds += times * nominal_seconds(task.cost, device,
                                           static_cast<double>(at_once) / static_cast<double>(all));
        launches += times;
      });
      return seconds > longest_pass_seconds ||
             (device.kind == DeviceKind::cuda && launches > most_launches_in_a_loop);
    });
  }

  void close(Run run) {
    const std::vector<Use>& uses = run.footprint.uses();
    const auto is_unread = [this](const Use& use) {
      return problem_.buffers[use.buffer].is_unread;
    };
    const bool pays = run.tasks > 1 || std::any_of(uses.begin(), uses.end(), is_unread);
    for (const Use& use : uses)
      if (use.reads || !pays) is_kept_[use.buffer] = true;
    if (!pays) return;
    problem_.for_each_task(run.steps, [&](int task, double) {
      plan_.chain_of_task[task] = static_cast<int>(plan_.chains.size());
    });
    plan_.chains.push_back({std::move(run.steps), stage_, run.dimension, run.takes_fields});
  }

  const Problem& problem_;
  const Platform& platform_;
  Plan& plan_;
  std::vector<bool> is_kept_;
  bool has_unread_ = false;  // else a lone task gains nothing by a chain
  int stage_ = 0;
};

// Gives each temporary of a chain a room, which others have before and after its lifetime.
class Landlord {
 public:
  Landlord(const Problem& problem, const Placement& placement, const std::vector<bool>& is_kept)
      : problem_(problem), placement_(placement), is_kept_(is_kept) {}

  // Tasks that run at once cannot take turns in a room.
  void house(Chain& chain, bool are_concurrent) && {
    follow(chain.steps);
    std::multimap<int, int> endings;
    for (const auto& [buffer, life] : lives_) endings.emplace(life.last, buffer);
    for (const int buffer : by_birth_) {
      for (; !are_concurrent && endings.begin()->first < lives_.at(buffer).first;
           endings.erase(endings.begin()))
        vacate(chain.rooms.at(endings.begin()->second), bytes_of(endings.begin()->second));
      chain.rooms[buffer] = let(bytes_of(buffer));
      chain.block_bytes = std::max(chain.block_bytes, chain.rooms[buffer] + bytes_of(buffer));
    }
  }

 private:
  struct Life {
    int first, last;  // tasks, in program order
  };

  // What a loop finds there must last through all its iterations.
  void follow(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (!step.is_loop()) {
        for (const int buffer : problem_.tasks[step.index].buffers) note_use(buffer);
        ++now_;
        continue;
      }
      const int start = now_;
      follow(problem_.loops[step.index].steps);
      for (auto& entry : lives_)
        if (entry.second.first < start && entry.second.last >= start) entry.second.last = now_ - 1;
    }
  }

  void note_use(int buffer) {
    if (is_kept_[buffer] || problem_.buffers[buffer].is_absent) return;
    const auto [life, is_new] = lives_.emplace(buffer, Life{now_, now_});
    life->second.last = now_;
    if (is_new) by_birth_.push_back(buffer);
  }

  [[nodiscard]] std::int64_t bytes_of(int buffer) const {
    return room_bytes(problem_, placement_, buffer);
  }

  std::int64_t let(std::int64_t bytes) {
    const auto found = std::find_if(vacant_.begin(), vacant_.end(), [bytes](const auto& gap) {
      return gap.second - gap.first >= bytes;
    });
    const auto [start, end] = *found;
    vacant_.erase(found);
    if (start + bytes < end) vacant_.emplace(start + bytes, end);
    return start;
  }

  void vacate(std::int64_t start, std::int64_t bytes) {
    std::int64_t end = start + bytes;
    if (const auto next = vacant_.extract(end)) end = next.mapped();
    const auto after = vacant_.lower_bound(start);
    if (after != vacant_.begin() && std::prev(after)->second == start)
      start = std::prev(after)->first;
    vacant_[start] = end;
  }

  const Problem& problem_;
  const Placement& placement_;
  const std::vector<bool>& is_kept_;
  std::map<int, Life> lives_;
  std::vector<int> by_birth_;
  int now_ = 0;
  std::map<std::int64_t, std::int64_t> vacant_{{0, std::numeric_limits<std::int64_t>::max()}};
};

// Where a tile leaves most of a GPU idle in some task, its tasks are long against the cost of a
// branch, and memory is plentiful.
bool gains_by_branches(const Problem& problem, const Platform& platform, const Plan& plan,
                       const Chain& chain, const std::vector<bool>& is_kept) {
  constexpr double least_mean_seconds = 20e-6;
  constexpr double most_memory_share = 0.05;
  constexpr int most_tasks = 64;
  const std::vector<Segment>& segments = plan.stages[chain.stage].segments;
  const DeviceInfo& device = platform.devices[segments.back().device];
  // Kernels that take fields share their working memory.
  if (device.kind != DeviceKind::cuda || chain.takes_fields ||
      plan.placement.streams[segments.back().device])
    return false;
  const double share =
      plan.placement.tiling(chain.dimension).portion(problem.precision, segments.back().tile).share;
  int tasks = 0;
  double seconds = 0;
  double bytes = 0;
  bool leaves_room = false;
  problem.for_each_task(chain.steps, [&](int index, double) {
    const Task& task = problem.tasks[index];
    ++tasks;
    seconds += nominal_seconds(task.cost, device, share);
    leaves_room |= share * task.cost.parallelism < 2 * device.saturation;
    for (size_t i = 0; i < task.buffers.size(); ++i)
      if (!is_kept[task.buffers[i]] && task.codelet->port(i).access == Access::write)
        bytes += share * problem.bytes(task.buffers[i]);
  });
  return leaves_room && tasks > 1 && tasks <= most_tasks && seconds > tasks * least_mean_seconds &&
         bytes < most_memory_share * static_cast<double>(device.memory_bytes);
}

}  // namespace

void form_chains(const Problem& problem, const Platform& platform, Plan& plan) {
  plan.chain_of_task.assign(problem.tasks.size(), -1);
  if (!plan.placement.forms_chains) return;
  const std::vector<bool> is_kept = ChainFinder(problem, platform, plan).find();
  for (Chain& chain : plan.chains) {
    chain.branches = gains_by_branches(problem, platform, plan, chain, is_kept);
    const std::vector<Segment>& segments = plan.stages[chain.stage].segments;
    const bool meets_fpga =
        std::any_of(segments.begin(), segments.end(), [&](const Segment& segment) {
          return platform.devices[segment.device].kind == DeviceKind::fpga;
        });
    Landlord(problem, plan.placement, is_kept).house(chain, chain.branches || meets_fpga);
  }
  for (Stage& stage : plan.stages)
    std::erase_if(stage.uses, [&](const Use& use) { return !is_kept[use.buffer]; });
}

// With a gap, so that rooms of whole pages do not fight for the same cache sets.
std::int64_t room_bytes(const Problem& problem, const Placement& placement, int buffer) {
  return (divide_up(placement.block_bytes(problem, buffer), slab_alignment) + 1) * slab_alignment;
}

std::int64_t blocks_at_once(const Plan& plan, const Chain& chain, const Segment& segment,
                            const DeviceInfo& device) {
  const Tiling& tiling = plan.placement.tiling(chain.dimension);
  const std::int64_t all = segment.blocks(tiling).size();
  if (device.kind != DeviceKind::cpu) return all;
  return chain.takes_fields ? std::min(fields_in_a_pass, all)
                            : device.threads * tiling.blocks_in_a_pass();
}

std::set<int> feeding_tasks(const Problem& problem, const Chain& chain) {
  std::set<int> read;
  std::vector<std::pair<int, int>> written;  // by task and buffer
  problem.for_each_task(chain.steps, [&](int index, double) {
    const Task& task = problem.tasks[index];
    for (size_t i = 0; i < task.buffers.size(); ++i) {
      const Port& port = task.codelet->port(i);
      if (port.access != Access::write) read.insert(task.buffers[i]);
      if (port.access != Access::read && !port.is_scratch)
        written.emplace_back(index, task.buffers[i]);
    }
  });
  std::set<int> tasks;
  for (const auto& [task, buffer] : written)
    if (read.contains(buffer) || chain.rooms.contains(buffer)) tasks.insert(task);
  return tasks;
}

ChainSavings savings_of(const Problem& problem, const Platform& platform, const Plan& plan,
                        const Chain& chain) {
  ChainSavings savings;
  for (const auto& room : chain.rooms) savings.stored_bytes += problem.bytes(room.first);
  problem.for_each_task(chain.steps, [&](int task, double times) {
    for (const int buffer : problem.tasks[task].buffers)
      if (chain.rooms.contains(buffer) && !problem.buffers[buffer].is_unread)
        savings.traffic_bytes += times * problem.bytes(buffer);
  });
  std::map<int, std::int64_t> blocks;  // by device
  for (const Segment& segment : plan.stages[chain.stage].segments)
    blocks[segment.device] =
        std::max(blocks[segment.device],
                 blocks_at_once(plan, chain, segment, platform.devices[segment.device]));
  for (const auto& entry : blocks)
    savings.held_bytes += static_cast<double>(entry.second * chain.block_bytes);
  return savings;
}

}  // namespace taskrun
