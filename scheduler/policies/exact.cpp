#include "scheduler/policies/exact.hpp"

#include <limits>

#include "scheduler/plan.hpp"
#include "scheduler/policies/baselines.hpp"
#include "scheduler/policies/list_scheduling.hpp"

namespace taskrun {
namespace {

constexpr int none = Workload::none;
constexpr std::int64_t most_steps = 100'000'000;  // about half a minute

Workload without_overheads(Workload workload) {
  for (Workload::Node& node : workload.nodes)
    for (Workload::Option& option : node.options)
      option.seconds -= std::exchange(option.overhead, 0);
  return workload;
}

// Options are chosen first, since they fix the loads and all energy but the idle; then orders.
class Exact {
 public:
  Exact(const Workload& workload, const Goal& goal)
      : workload_(without_overheads(workload)),
        goal_(goal),
        idle_watts_(idle_watts(workload.platform)),
        after_(optimistic_costs(workload_)),
        least_joules_from_(workload.nodes.size() + 1),
        options_(workload.nodes.size()),
        earliest_finish_(workload.nodes.size()),
        loads_(workload.platform.devices.size()),
        timelines_(workload.nodes.size() + 1, Timeline(workload)) {
    for (int node = workload.size() - 1; node >= 0; --node) {
      const std::vector<Workload::Option>& options = workload.nodes[node].options;
      least_joules_from_[node] =
          least_joules_from_[node + 1] +
          std::min_element(options.begin(), options.end(), [](const auto& a, const auto& b) {
            return a.joules < b.joules;
          })->joules;
    }
  }

  Schedule solve() && {
    for (const auto first_guess : {heft, peft, energy_greedy})
      for (const Schedule& schedule : first_guess(workload_, goal_))
        if (const auto outcome = timelines_.back().evaluate(schedule); outcome && !schedule.empty())
          offer(schedule, *outcome);
    assign(0, 0, 0);
    return best_;
  }

 private:
  [[nodiscard]] const Workload::Option& option(int node) const {
    return workload_.nodes[node].options[options_[node]];
  }

  bool could_win(double seconds, double working_joules) {
    if (++steps_ > most_steps)
      throw InputError(
          "the policy 'exact' gives up after {} steps; use fewer tasks, tiles or devices",
          most_steps);
    return best_.empty() ||
           goal_.prefers({seconds, working_joules + seconds * idle_watts_}, best_outcome_);
  }

  void offer(const Schedule& schedule, const Outcome& outcome) {
    if (!best_.empty() && !goal_.prefers(outcome, best_outcome_)) return;
    best_ = schedule;
    best_outcome_ = outcome;
  }

  // `seconds` and `joules` are lower bounds from the nodes so far.
  void assign(int node, double seconds, double joules) {
    if (node == workload_.size()) return try_orders();
    for (options_[node] = 0; options_[node] < std::ssize(workload_.nodes[node].options);
         ++options_[node]) {
      const Workload::Option& chosen = option(node);
      double ready = 0;
      for (const Workload::Edge& need : workload_.nodes[node].needs) {
        if (need.node != none)
          ready = std::max(ready, earliest_finish_[need.node] +
                                      workload_.transfer_seconds(
                                          need.datum, option(need.node).memory, chosen.memory));
        else
          ready =
              std::max(ready, workload_.transfer_seconds(need.datum, host_memory, chosen.memory));
      }
      earliest_finish_[node] = ready + chosen.seconds;
      double& load = loads_[workload_.roster.lane(chosen.device)];
      const double load_before = std::exchange(load, load + chosen.seconds);
      const double bound =
          std::max({seconds, load, earliest_finish_[node] + after_[node][chosen.memory]});
      if (could_win(bound, joules + chosen.joules + least_joules_from_[node + 1]))
        assign(node + 1, bound, joules + chosen.joules);
      load = load_before;
    }
  }

  void try_orders() {
    Schedule in_program_order;
    for (int node = 0; node < workload_.size(); ++node)
      in_program_order.push_back({node, options_[node]});
    const std::optional<Outcome> outcome = timelines_.back().evaluate(in_program_order);
    if (!outcome) return;
    working_joules_ = outcome->joules - outcome->seconds * idle_watts_;
    ranks_ = upward_ranks(workload_, options_);
    timelines_.front().foresee(in_program_order);
    order(0, 0);
  }

  // `placed` has a bit for each node of `growing_`. `loads_` holds what each lane has left.
  void order(unsigned placed, double bound) {
    const size_t depth = growing_.size();
    if (depth == workload_.nodes.size()) return offer(growing_, timelines_[depth].outcome());
    const auto is_placed = [placed](int node) { return node == none || (placed >> node & 1) != 0; };
    for (int node = 0; node < workload_.size(); ++node)
      if (!is_placed(node))
        bound = std::max(
            bound, timelines_[depth].free_at(option(node).device) +
                       std::max(ranks_[node], loads_[workload_.roster.lane(option(node).device)]));

    for (int node = 0; node < workload_.size() && could_win(bound, working_joules_); ++node) {
      const std::vector<Workload::Edge>& needs = workload_.nodes[node].needs;
      if (is_placed(node) || !std::all_of(needs.begin(), needs.end(),
                                          [&](const auto& need) { return is_placed(need.node); }))
        continue;
      Timeline& next = timelines_[depth + 1] = timelines_[depth];
      growing_.push_back({node, options_[node]});
      const Forecast forecast = next.place(growing_.back());
      double& load = loads_[workload_.roster.lane(option(node).device)];
      const double load_before = std::exchange(load, load - option(node).seconds);
      order(placed | 1U << node,
            std::max({bound, forecast.delivered, forecast.run.start + ranks_[node]}));
      load = load_before;
      growing_.pop_back();
    }
  }

  const Workload workload_;  // for the bounds; the timelines have the real one
  const Goal& goal_;
  double idle_watts_;
  std::vector<std::vector<double>> after_;
  std::vector<double> least_joules_from_;
  std::vector<int> options_;
  std::vector<double> earliest_finish_;
  std::vector<double> loads_;  // by lane
  std::vector<double> ranks_;
  double working_joules_ = 0;
  std::vector<Timeline> timelines_;  // by depth
  Schedule growing_;
  Schedule best_;
  Outcome best_outcome_;
  std::int64_t steps_ = 0;
};

}  // namespace

std::vector<Schedule> exact(const Workload& workload, const Goal& goal) {
  return {Exact(workload, goal).solve()};
}

}  // namespace taskrun
