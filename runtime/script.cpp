#include "runtime/script.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "scheduler/chains.hpp"

namespace taskrun {

bool has_converged(const Problem& problem, const Loop& loop, std::int64_t iteration,
                   const void* scalar) {
  double value = 0;
  float single = 0;
  if (problem.precision == Precision::float64) {
    std::memcpy(&value, scalar, sizeof value);
  } else {
    std::memcpy(&single, scalar, sizeof single);
    value = single;
  }
  if (std::abs(value) <= loop.below) return true;
  if (iteration < loop.count && std::isfinite(value)) return false;
  throw RunError("{}: the loop did not converge: after {} iterations '{}' is {:.6g}, not within {}",
                 loop.place.text(), iteration, problem.buffers[loop.until].name, value, loop.below);
}

Script::Script(Workspace& workspace, const Stage& stage, int tile, int device)
    : workspace_(workspace),
      segment_{device, tile},
      device_(workspace.engine.device(device)),
      share_(1 / static_cast<double>(stage.segments.size())) {
  nodes_ = compile(stage.steps);
  replays_ = replays_in(nodes_);
}

double Script::seconds_of(int unit) const {
  return nominal_seconds(workspace_.task_of(unit, segment_.device).cost, device_.info(), share_);
}

// Puts each chain in the place of its steps, and prepares all units.
std::vector<Step> Script::units_of(const std::vector<Step>& steps) {
  const Problem& problem = workspace_.problem;
  std::vector<Step> units;
  for (size_t index = 0; index < steps.size();) {
    Step step = steps[index];
    Step first = step;
    while (first.is_loop() && !problem.loops[first.index].steps.empty())
      first = problem.loops[first.index].steps.front();
    const int chain = first.is_loop() ? -1 : workspace_.plan.chain_of_task[first.index];
    if (chain >= 0 && workspace_.plan.chains[chain].steps.front() == step) {
      step = {Step::Kind::task, workspace_.unit_of_chain(chain)};
      index += workspace_.plan.chains[chain].steps.size();
    } else {
      ++index;
    }
    if (!step.is_loop()) workspace_.prepare(step.index, segment_.device);
    units.push_back(step);
  }
  return units;
}

bool Script::needs_slices(int unit) const {
  return device_.info().kind == DeviceKind::cpu && seconds_of(unit) > 2 * longest_pass_seconds;
}

// A CPU takes a long unit some blocks at a time, the same number for each thread.
void Script::slice(int unit, std::vector<Node>& nodes) const {
  const Task& task = workspace_.task_of(unit, segment_.device);
  const Tiling& tiling = workspace_.plan.placement.tiling(task.dimension);
  const BlockRange all = segment_.blocks(tiling);
  const auto blocks = static_cast<double>(all.size());
  const std::int64_t round =
      (task.codelet->takes_fields ? 1 : device_.info().threads) * tiling.blocks_in_a_pass();
  const auto stride =
      round * static_cast<std::int64_t>(std::ceil(blocks * longest_pass_seconds / seconds_of(unit) /
                                                  static_cast<double>(round)));
  for (std::int64_t first = all.first; first < all.end; first += stride) {
    const BlockRange some{first, std::min(first + stride, all.end)};
    nodes.push_back({.units = {unit},
                     .tasks = workspace_.tasks_in(unit, segment_.device) *
                              static_cast<double>(some.size()) / blocks,
                     .blocks = some});
  }
}

double Script::replays_in(const std::vector<Node>& nodes) {
  double count = 0;
  for (const Node& node : nodes)
    count += node.is_loop() ? static_cast<double>(node.loop->count) * replays_in(node.body)
                            : static_cast<double>(node.times);
  return count;
}

std::vector<Script::Node> Script::compile(const std::vector<Step>& steps) {
  std::vector<Node> nodes;
  double open_seconds = piece_seconds;  // of the last node; at a piece's length it takes no more
  for (const Step& step : units_of(steps)) {
    if (step.is_loop()) {
      const Loop& loop = workspace_.problem.loops[step.index];
      if (!unroll(loop, nodes)) nodes.push_back({.loop = &loop, .body = compile(loop.steps)});
      open_seconds = piece_seconds;
      continue;
    }
    if (needs_slices(step.index)) {
      slice(step.index, nodes);
      open_seconds = piece_seconds;
      continue;
    }
    if (open_seconds >= piece_seconds) {
      nodes.emplace_back();
      open_seconds = 0;
    }
    nodes.back().units.push_back(step.index);
    nodes.back().tasks += workspace_.tasks_in(step.index, segment_.device);
    open_seconds += seconds_of(step.index);
  }
  return nodes;
}

// A counted loop of plain tasks becomes one replay of a few iterations, and one of the remainder.
bool Script::unroll(const Loop& loop, std::vector<Node>& nodes) {
  constexpr std::int64_t most_tasks = 1 << 18;
  if (loop.until >= 0 || loop.steps.empty()) return false;
  std::vector<int> units;
  double tasks = 0;
  double seconds = 0;
  for (const Step& step : units_of(loop.steps)) {
    if (step.is_loop() || needs_slices(step.index)) return false;
    units.push_back(step.index);
    tasks += workspace_.tasks_in(step.index, segment_.device);
    seconds += seconds_of(step.index);
  }
  std::int64_t period = 1;
  for (const std::vector<int>& rotation : loop.rotations) {
    period = std::lcm(period, std::ssize(rotation));
    if (period * std::ssize(units) > most_tasks) return false;
  }
  const double periods = std::min(
      static_cast<double>(device_.tasks_per_replay()) / (static_cast<double>(period) * tasks),
      piece_seconds / 10 / (seconds * static_cast<double>(period)));
  const std::int64_t passes = period * std::max<std::int64_t>(1, std::llround(periods));
  if (loop.count >= passes)
    nodes.push_back({.loop = &loop,
                     .units = units,
                     .tasks = tasks,
                     .passes = passes,
                     .times = loop.count / passes});
  if (loop.count % passes > 0)
    nodes.push_back({.loop = &loop, .units = units, .tasks = tasks, .passes = loop.count % passes});
  return true;
}

Replay& Script::replay_of(Node& node, const Naming& naming) {
  std::unique_ptr<Replay>& replay = node.replays[naming];
  if (replay) return *replay;
  std::vector<BoundTask> bound;
  bound.reserve(node.passes * node.units.size());
  Naming current = naming;
  for (std::int64_t pass = 0; pass < node.passes; ++pass) {
    for (const int unit : node.units)
      bound.push_back(workspace_.bind(unit, segment_, current, node.blocks));
    if (node.loop != nullptr) workspace_.rotations.rotate(current, *node.loop);
  }
  replay = device_.record(bound);
  return *replay;
}

void Script::finish(const Node& node, Naming& naming) const {
  if (node.loop == nullptr || node.times > 1) return;
  for (std::int64_t pass = 0; pass < node.passes; ++pass)
    workspace_.rotations.rotate(naming, *node.loop);
}

void Script::rehearse(std::vector<Node>& nodes, Naming& naming) {
  for (Node& node : nodes) {
    if (node.is_loop()) {
      sample_iterations(workspace_.rotations, *node.loop, naming,
                        [&](Naming& current) { rehearse(node.body, current); });
    } else {
      replay_of(node, naming);
      finish(node, naming);
    }
  }
}

double Script::run(Cursor& cursor, double quota, Stream stream) {
  double tasks_run = 0;
  while (!cursor.finished()) {
    Cursor::Frame& frame = cursor.frames_.back();
    if (frame.node == frame.nodes->size()) {
      end_iteration(cursor, stream);
      continue;
    }
    if (tasks_run >= quota) break;
    Node& node = (*frame.nodes)[frame.node];
    if (node.is_loop()) {
      ++frame.node;
      cursor.frames_.push_back({.nodes = &node.body, .loop = node.loop});
      continue;
    }
    const double tasks = static_cast<double>(node.passes) * node.tasks;
    const auto times = static_cast<std::int64_t>(std::min(
        static_cast<double>(node.times - frame.replays), std::ceil((quota - tasks_run) / tasks)));
    replay_of(node, cursor.naming).run(times, stream);
    tasks_run += tasks * static_cast<double>(times);
    frame.replays += times;
    if (frame.replays < node.times) continue;
    finish(node, cursor.naming);
    frame.replays = 0;
    ++frame.node;
  }
  return tasks_run;
}

void Script::end_iteration(Cursor& cursor, Stream stream) const {
  Cursor::Frame& frame = cursor.frames_.back();
  const Loop* const loop = frame.loop;
  bool ends = loop == nullptr || ++frame.iteration == loop->count;
  if (loop != nullptr && loop->until >= 0) {
    const int storage = workspace_.rotations.storage(cursor.naming, loop->until);
    double room = 0;
    device_.copy_to_host(&room, workspace_.address(storage, segment_),
                         workspace_.problem.element_bytes(loop->until), stream);
    ends = has_converged(workspace_.problem, *loop, frame.iteration, &room);
  }
  if (loop != nullptr) workspace_.rotations.rotate(cursor.naming, *loop);
  frame.node = 0;
  if (ends) cursor.frames_.pop_back();
}

}  // namespace taskrun
