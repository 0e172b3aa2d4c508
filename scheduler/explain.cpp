#include "scheduler/explain.hpp"

#include <fmt/format.h>

#include "scheduler/optical_model.hpp"

namespace taskrun {
namespace {

class Explainer {
 public:
  Explainer(const Decision& decision, const Platform& platform)
      : decision_(decision),
        problem_(decision.problem),
        placement_(decision.plan.placement),
        options_{.resident = placement_.resident},
        brief_{problem_, platform, decision.goal, options_, placement_.roster},
        usage_(problem_) {}

  Explanations run() {
    Explanations result{{}, usage_.tasks.size() <= most_resimulated_tasks};
    if (!result.are_of_whole_run) index_nodes();
    for (const auto& entry : usage_.tasks) result.tasks.push_back(explain(entry.first));
    return result;
  }

 private:
  struct Cost : Outcome {
    double bytes = 0;
  };

  static Cost cost_of(const Prediction& prediction) {
    return {prediction, prediction.bytes_moved()};
  }

  [[nodiscard]] std::string place_name(int task, int device, int variant) const {
    return taskrun::place_name(problem_.tasks[task], variant, brief_.platform.devices[device]);
  }

  [[nodiscard]] int chosen_variant(int task, int device) const {
    return placement_.variant(problem_, task, device, brief_.platform.devices[device]);
  }

  [[nodiscard]] std::string chosen_text(int task) const {
    const std::vector<int>& devices = placement_.devices_of(task);
    std::map<int, double> shares;
    for (int tile = 0; tile < std::ssize(devices); ++tile)
      shares[devices[tile]] += placement_.tiling(problem_.tasks[task].dimension).share(tile);
    std::vector<std::string> parts;
    parts.reserve(shares.size());
    for (const auto& [device, share] : shares)
      parts.push_back(place_name(task, device, chosen_variant(task, device)) +
                      (shares.size() > 1 ? fmt::format(" {:.3g}%", 100 * share) : ""));
    return fmt::format("{}", fmt::join(parts, " + "));
  }

  Explanation explain(int task) {
    Explanation result{task, chosen_text(task)};
    const auto excluded = decision_.exclusions.find(task);
    result.note = excluded != decision_.exclusions.end() ? excluded->second
                                                         : optical_obstacle(problem_.tasks[task]);
    const Cost chosen = workload_ ? own_cost(task, nullptr) : cost_of(decision_.plan.predicted);
    std::optional<Cost> best;
    const auto consider = [&](const std::optional<Cost>& cost, const std::string& place) {
      if (!cost || (best && !decision_.goal.prefers(*cost, *best))) return;
      best = cost;
      result.runner_up = {place, cost->seconds - chosen.seconds, cost->joules - chosen.joules,
                          cost->bytes - chosen.bytes};
    };
    for (int device = 0; device < brief_.devices(); ++device) {
      const bool is_chosen = placement_.devices_of(task) == std::vector{device};
      brief_.for_each_variant(problem_.tasks[task], device, [&](int variant) {
        if (is_chosen && variant == chosen_variant(task, device)) return;
        const std::pair other(device, variant);
        consider(workload_ ? own_cost(task, &other) : resimulated(task, device, variant),
                 place_name(task, device, variant));
      });
      if (!workload_ && !is_chosen && device < std::ssize(decision_.alone))
        if (const std::optional<Prediction>& alone = decision_.alone[device])
          consider(cost_of(*alone), brief_.platform.devices[device].name +
                                        (usage_.tasks.size() > 1 ? ", with all tasks" : ""));
    }
    return result;
  }

  [[nodiscard]] std::optional<Cost> resimulated(int task, int device, int variant) const {
    Placement other = placement_;
    other.share_of_task[task] = device;
    other.variants[{task, device}] = variant;
    try {
      return cost_of(realise(problem_, brief_.platform, std::move(other)).first.predicted);
    } catch (const InputError&) {  // it would not fit
      return std::nullopt;
    }
  }

  void index_nodes() {
    const Workload& workload = workload_.emplace(make_workload(brief_, placement_));
    first_node_.resize(problem_.tasks.size());
    for (int node = workload.size() - 1; node >= 0; --node)
      first_node_[workload.nodes[node].task] = node;
  }

  [[nodiscard]] int device_of(const Workload::Node& node) const {
    const std::vector<int>& devices = placement_.devices_of(node.task);
    return devices[devices.size() > 1 ? node.tile : 0];
  }

  // With its neighbours where they are. `other` is a device and a variant; null for the chosen.
  [[nodiscard]] Cost own_cost(int task, const std::pair<int, int>* other) const {
    const Workload& workload = *workload_;  // NOLINT(bugprone-unchecked-optional-access)
    Cost cost;
    for (int index = first_node_[task];
         index < workload.size() && workload.nodes[index].task == task; ++index) {
      const Workload::Node& node = workload.nodes[index];
      const std::pair place =
          other != nullptr ? *other
                           : std::pair(device_of(node), chosen_variant(task, device_of(node)));
      for (const Workload::Option& option : node.options) {
        if (std::pair(option.device, option.variant) != place) continue;
        cost.seconds += option.seconds;
        cost.joules += option.joules;
      }
      const int memory = memory_of(brief_.platform, place.first);
      for (const auto* edges : {&node.needs, &node.successors, &node.sends}) {
        for (const Workload::Edge& edge : *edges) {
          if (edge.datum == Workload::none) continue;
          const int far = edge.node == Workload::none
                              ? host_memory
                              : memory_of(brief_.platform, device_of(workload.nodes[edge.node]));
          if (far == memory) continue;
          cost.seconds += edges == &node.needs ? workload.transfer_seconds(edge.datum, far, memory)
                                               : workload.transfer_seconds(edge.datum, memory, far);
          for (const int end : {memory, far}) {
            if (end == host_memory) continue;
            cost.bytes += workload.data[edge.datum].bytes;
            cost.joules += workload.data[edge.datum].bytes *
                           brief_.platform.links[brief_.platform.devices[end].link].joules_per_byte;
          }
        }
      }
    }
    return cost;
  }

  const Decision& decision_;
  const Problem& problem_;
  const Placement& placement_;
  PlacementOptions options_;
  Brief brief_;
  Usage usage_;
  std::optional<Workload> workload_;
  std::vector<int> first_node_;  // by task
};

}  // namespace

Explanations explain(const Decision& decision, const Platform& platform) {
  return Explainer(decision, platform).run();
}

std::string task_title(const Problem& problem, int task) {
  const Task& found = problem.tasks[task];
  std::string title = found.codelet->name;
  int written = 0;
  for (size_t port = 0; port < found.buffers.size(); ++port)
    if (found.codelet->port(port).access != Access::read && ++written <= 2)
      title += written == 1 ? " -> " + problem.buffers[found.buffers[port]].name : ", ...";
  return title;
}

}  // namespace taskrun
