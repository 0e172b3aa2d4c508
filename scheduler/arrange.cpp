#include "scheduler/arrange.hpp"

#include "scheduler/timeline.hpp"

namespace taskrun {
namespace {

constexpr int none = Workload::none;

// By node.
std::vector<const Workload::Option*> checked_options(const Workload& workload,
                                                     const Schedule& schedule,
                                                     const Policy& policy) {
  const auto fault = [&](int node, std::string_view cause) {
    return RunError("the policy '{}' gave a wrong schedule: node {} {}", policy.name, node, cause);
  };
  std::vector<const Workload::Option*> options(workload.nodes.size());
  for (const Choice choice : schedule) {
    if (choice.node < 0 || choice.node >= workload.size())
      throw fault(choice.node, "does not exist");
    const Workload::Node& node = workload.nodes[choice.node];
    if (options[choice.node] != nullptr) throw fault(choice.node, "comes twice");
    if (choice.option < 0 || choice.option >= std::ssize(node.options))
      throw fault(choice.node, "has no such option");
    for (const Workload::Edge& need : node.needs)
      if (need.node != none && options[need.node] == nullptr)
        throw fault(choice.node, "comes before one that it needs");
    options[choice.node] = &node.options[choice.option];
  }
  if (const auto absent = std::find(options.begin(), options.end(), nullptr);
      absent != options.end())
    throw fault(static_cast<int>(absent - options.begin()), "is missing");
  return options;
}

// Runs of nodes, in the order of submission.
std::vector<std::vector<int>> segments_of(const Workload& workload, const Schedule& schedule) {
  std::vector<std::vector<int>> segments;
  std::vector<size_t> open(workload.platform.devices.size());  // by device
  Timeline timeline(workload);
  timeline.foresee(schedule);
  for (const Choice choice : schedule) {
    size_t& last = open[workload.nodes[choice.node].options[choice.option].device];
    if (!timeline.place(choice).joins) {
      last = segments.size();
      segments.emplace_back();
    }
    segments[last].push_back(choice.node);
  }
  return segments;
}

void set_order(const Workload& workload, const Schedule& schedule, Placement& placement) {
  const bool has_tiles = std::any_of(placement.tilings.begin(), placement.tilings.end(),
                                     [](const Tiling& tiling) { return tiling.tiles() > 1; });
  placement.ranks.assign(placement.share_of_task.size(), none);
  int rank = 0;
  const auto note = [&](int node) {
    if (int& own = placement.ranks[workload.nodes[node].task]; own == none) own = rank++;
  };
  if (has_tiles ||
      !placement.joins_tasks()) {  // a task's tiles stay together, and chain tile by tile
    for (const Choice choice : schedule) note(choice.node);
    return;
  }
  placement.starts_stage.assign(placement.share_of_task.size(), false);
  for (const std::vector<int>& segment : segments_of(workload, schedule)) {
    placement.starts_stage[workload.nodes[segment.front()].task] = true;
    std::for_each(segment.begin(), segment.end(), note);
  }
}

// StarPU may pick any device, so each gets its fastest variant.
void offer_every_device(const Workload::Node& node, Placement& placement) {
  std::vector<Workload::Option> options = node.options;
  std::stable_sort(options.begin(), options.end(),
                   [](const auto& a, const auto& b) { return a.seconds < b.seconds; });
  for (const Workload::Option& option : options)
    placement.variants.emplace(std::pair(node.task, option.device), option.variant);
}

}  // namespace

Placement arrange(const Workload& workload, const Schedule& schedule, const Policy& policy,
                  const Problem& problem, Placement cut) {
  const std::vector<const Workload::Option*> options = checked_options(workload, schedule, policy);
  Placement placement = std::move(cut);
  placement.manner = policy.manner;
  set_order(workload, schedule, placement);

  std::vector<int> devices;  // of the current task's tiles
  for (int index = 0; index < workload.size(); ++index) {
    const Workload::Node& node = workload.nodes[index];
    const Workload::Option& option = *options[index];
    if (policy.manner == Manner::dynamic)
      offer_every_device(node, placement);
    else if (option.variant !=
             default_variant(problem.tasks[node.task], workload.platform.devices[option.device]))
      placement.variants[{node.task, option.device}] = option.variant;

    devices.resize(node.tile);
    devices.push_back(option.device);
    if (index + 1 == workload.size() || workload.nodes[index + 1].task != node.task)
      placement.assign(node.task, devices);
  }
  return placement;
}

}  // namespace taskrun
