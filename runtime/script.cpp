#include "runtime/script.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/convergence.hpp"
#include "scheduler/chains.hpp"

namespace taskrun {

Script::Script(Workspace& workspace, const Stage& stage, int tile, int device)
    : workspace_(workspace),
      segment_{device, tile},
      device_(workspace.engine.device(device)),
      share_(1 / static_cast<double>(stage.segments.size())) {
  nodes_ = compile(stage.steps);
  replays_ = replays_in(nodes_);
}

double Script::seconds_of(int unit) const {
  const Task& task = workspace_.task_of(unit, segment_.device);
  return nominal_seconds(task.cost, device_.info(),
                         share_ * workspace_.problem.own_share(task.dimension));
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
      if (!unroll(loop, nodes) && !leave_to_device(loop, nodes))
        nodes.push_back({.loop = &loop, .body = compile(loop.steps)});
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

// False if the steps have a rotation or a test, or are too many for one replay.
bool Script::flatten(const std::vector<Step>& steps, Node& node) {
  constexpr double most_tasks = 2000;
  for (const Step& step : units_of(steps)) {
    if (!step.is_loop()) {
      node.units.push_back(step.index);
      node.tasks += workspace_.tasks_in(step.index, segment_.device);
      continue;
    }
    const Loop& loop = workspace_.problem.loops[step.index];
    if (loop.until >= 0 || !loop.rotations.empty()) return false;
    for (std::int64_t pass = 0; pass < loop.count; ++pass)
      if (!flatten(loop.steps, node)) return false;
  }
  return node.tasks <= most_tasks;
}

bool Script::leave_to_device(const Loop& loop, std::vector<Node>& nodes) {
  Node node{.loop = &loop, .is_tested_on_device = true};
  if (!device_.tests_loops() || loop.until < 0 || loop.most_iterations() == 1 ||
      !loop.rotations.empty() || !flatten(loop.steps, node))
    return false;
  double seconds = 0;
  for (const int unit : node.units) seconds += seconds_of(unit);
  node.times = loop.count;
  node.burst = std::max<std::int64_t>(1, std::llround(piece_seconds / seconds));
  nodes.push_back(std::move(node));
  return true;
}

std::vector<BoundTask> Script::bind(const Node& node, const Naming& naming) const {
  std::vector<BoundTask> bound;
  bound.reserve(node.passes * node.units.size());
  Naming current = naming;
  for (std::int64_t pass = 0; pass < node.passes; ++pass) {
    for (const int unit : node.units)
      bound.push_back(workspace_.bind(unit, segment_, current, node.blocks));
    if (node.loop != nullptr) workspace_.rotations.rotate(current, *node.loop);
  }
  return bound;
}

Replay& Script::replay_of(Node& node, const Naming& naming) {
  std::unique_ptr<Replay>& replay = node.replays[naming];
  if (!replay) replay = device_.record(bind(node, naming));
  return *replay;
}

Iterator& Script::iterator_of(Node& node, const Naming& naming) {
  std::unique_ptr<Iterator>& iterator = node.iterators[naming];
  if (!iterator)
    iterator = device_.record_until(
        bind(node, naming),
        {scalar_of(*node.loop, naming), workspace_.problem.precision, node.loop->below});
  return *iterator;
}

const void* Script::scalar_of(const Loop& loop, const Naming& naming) const {
  return workspace_.address(workspace_.rotations.storage(naming, loop.until), segment_);
}

double Script::iterate_on_device(Node& node, Cursor& cursor, Stream stream) {
  Cursor::Frame& frame = cursor.frames_.back();
  const auto [iterations, value] =
      iterator_of(node, cursor.naming)
          .run(std::min(node.burst, node.loop->most_iterations() - frame.replays), stream);
  frame.replays += iterations;
  if (has_converged(*node.loop, frame.replays, value)) {
    frame.replays = 0;
    ++frame.node;
  }
  return node.tasks * static_cast<double>(iterations);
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
    } else if (node.is_tested_on_device) {
      iterator_of(node, naming);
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
    if (node.is_tested_on_device) {
      tasks_run += iterate_on_device(node, cursor, stream);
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
    double room = 0;
    device_.copy_to_host(&room, scalar_of(*loop, cursor.naming),
                         workspace_.problem.element_bytes(loop->until), stream);
    ends = has_converged(*loop, frame.iteration, real_at(&room, workspace_.problem.precision));
  }
  if (loop != nullptr) workspace_.rotations.rotate(cursor.naming, *loop);
  frame.node = 0;
  if (ends) cursor.frames_.pop_back();
}

}  // namespace taskrun
