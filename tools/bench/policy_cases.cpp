// The default policy beside the optimum and the baselines, on generated graphs. All figures are the
// simulator's. The graphs' seeds start at a million; the policy was tuned on lower ones.
#include <cmath>
#include <numeric>

#include "codelets/catalog.hpp"
#include "reports/table.hpp"
#include "scheduler/generators.hpp"
#include "scheduler/platform_file.hpp"
#include "tools/bench/cases.hpp"

namespace taskrun {
namespace {

constexpr std::array ratios{0.1, 1.0, 10.0};
constexpr std::uint64_t first_seed = 1'000'000;

// A few serial tasks may take longer to write their results than the ratio allows.
bool can_have_ratio(const DagRecipe& recipe, const Platform& platform) {
  try {
    generate(recipe, platform);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// No plan takes less. A run lasts at least any weighted mean of its devices' loads, so each node
// costs at least its cheapest option with that weight of the idle power. Transfers are left out.
double least_joules(const Workload& workload) {
  const size_t devices = workload.platform.devices.size();
  std::vector<double> weights(devices, 1 / static_cast<double>(devices));
  double bound = 0;
  for (int round = 1; round <= 200; ++round) {
    std::vector<double> loads(devices);
    double joules = 0;
    const auto seconds = [](const Workload::Option& option) {
      return option.seconds - option.overhead;
    };
    const auto price = [&, idle = idle_watts(workload.platform)](const Workload::Option& option) {
      return option.joules + idle * weights[option.device] * seconds(option);
    };
    for (const Workload::Node& node : workload.nodes) {
      const Workload::Option& cheapest =
          *std::min_element(node.options.begin(), node.options.end(),
                            [&](const auto& a, const auto& b) { return price(a) < price(b); });
      joules += price(cheapest);
      loads[cheapest.device] += seconds(cheapest);
    }
    bound = std::max(bound, joules);
    const double longest = *std::max_element(loads.begin(), loads.end());
    for (size_t device = 0; device < devices; ++device)
      weights[device] *= std::exp(loads[device] / longest / std::sqrt(round));
    const double total = std::reduce(weights.begin(), weights.end());
    for (double& weight : weights) weight /= total;
  }
  return bound;
}

class Contest {
 public:
  Contest(const DagRecipe& recipe, const Platform& platform)
      : platform_(platform),
        problem_(make_problem(
            check_graph(std::make_shared<GraphFile>(
                            recipe.shape, generate(recipe, platform).graph(FileFormat::binary),
                            FileFormat::binary),
                        builtin_codelets()),
            builtin_codelets(), {})) {}

  // No policy may split a task.
  [[nodiscard]] Outcome outcome(const std::string& policy, std::optional<Objective> objective = {},
                                std::optional<double> deadline = {}) const {
    Policy chosen = find_policy(builtin_policies(), policy);
    if (chosen.manner == Manner::dynamic) chosen.manner = Manner::chained;  // its model, as a plan
    PlanningOptions options{{.tiles = 1}, &chosen, objective, deadline};
    return decide(problem_, builtin_codelets(), platform_, options).plan.predicted;
  }

  [[nodiscard]] double energy_bound() const {
    double bound = 0;
    const Policy onlooker{"", "", [&bound](const Workload& workload, const Goal& goal) {
                            bound = least_joules(workload);
                            return find_policy(builtin_policies(), "heft").propose(workload, goal);
                          }};
    decide(problem_, builtin_codelets(), platform_, {{.tiles = 1}, &onlooker});
    return bound;
  }

 private:
  const Platform& platform_;
  Problem problem_;
};

// Of ours against another's, in percent.
class Distribution {
 public:
  void add(double ours, double theirs) { percents_.push_back(100 * (ours / theirs - 1)); }
  [[nodiscard]] double mean() const {
    return std::reduce(percents_.begin(), percents_.end()) / static_cast<double>(percents_.size());
  }
  [[nodiscard]] double worst() const {
    return *std::max_element(percents_.begin(), percents_.end());
  }

  static std::vector<std::string> header() {
    return {"", "graphs", "mean", "least", "10%", "median", "90%", "most", "target"};
  }

  std::vector<std::string> row(const std::string& label, const std::string& target = "",
                               bool is_met = true) {
    std::sort(percents_.begin(), percents_.end());
    std::vector<std::string> cells{label, std::to_string(percents_.size()),
                                   fmt::format("{:+.2f}%", mean())};
    for (const size_t percentile : {0, 10, 50, 90, 100})
      cells.push_back(
          fmt::format("{:+.1f}%", percents_[(percents_.size() - 1) * percentile / 100]));
    cells.push_back(target.empty() ? "" : target + (is_met ? ": met" : ": MISSED"));
    return cells;
  }

 private:
  std::vector<double> percents_;
};

// Overall, and by each way in which the graphs differ.
struct Breakdown {
  void add(const std::vector<std::string>& groups, double ours, double theirs) {
    all.add(ours, theirs);
    for (const std::string& group : groups) by_group[group].add(ours, theirs);
  }

  void print(const std::string& heading, const std::string& label, double target) {
    Rows rows{Distribution::header(),
              all.row(label, fmt::format("{:+}%", target), all.mean() <= target)};
    for (auto& [group, distribution] : by_group) rows.push_back(distribution.row("  " + group));
    print_table("  " + heading, rows);
  }

  Distribution all;
  std::map<std::string, Distribution> by_group;
};

}  // namespace

void bench_against_exact(const Bench&) {
  constexpr int graphs = 600;
  const std::array platforms{open_platform("study-mixed", builtin_codelets()),
                             open_platform("study-twin", builtin_codelets())};
  const std::vector<std::string> shapes = dag_shapes();
  std::map<Objective, Distribution> gaps;
  Distribution heft;
  std::uint64_t seed = first_seed;
  for (int index = 0; index < graphs; ++index) {
    const Platform& platform = platforms[index / 12 % 2];
    DagRecipe recipe{shapes[index % 4], 10 - index / 24 % 5, ratios[index / 4 % 3], seed++};
    while (!can_have_ratio(recipe, platform)) recipe.seed = seed++;
    const Contest contest(recipe, platform);
    for (const Objective objective : all_objectives) {
      const Goal goal{objective};
      const double least = goal.value(contest.outcome("exact", objective));
      gaps[objective].add(goal.value(contest.outcome("taskrun", objective)), least);
      if (objective == Objective::time) heft.add(contest.outcome("heft").seconds, least);
    }
  }
  Rows rows{Distribution::header()};
  for (auto& [objective, gap] : gaps)
    rows.push_back(gap.row(fmt::format("taskrun, {}", name_of(objective)), "+1%", gap.mean() <= 1));
  rows.push_back(heft.row("heft, time"));
  print_table("  Against exact, with up to 10 tasks on 3 devices", rows);
}

void bench_against_baselines(const Bench&) {
  constexpr double slack = 1.2;
  std::uint64_t seed = first_seed;
  Breakdown time, energy;
  Distribution light_time, any_time, any_energy;
  std::map<double, Distribution> bounds;
  for (const char* name : {"study-mixed", "study-twin", "study-wide"}) {
    const Platform platform = open_platform(name, builtin_codelets());
    for (const std::string& shape : dag_shapes()) {
      for (const double ratio : ratios) {
        for (const int tasks : {50, 200, 1000, 5000}) {
          const Contest contest({shape, tasks, ratio, seed++}, platform);
          const std::vector<std::string> groups{name, "shape " + shape,
                                                fmt::format("ratio {}", ratio),
                                                fmt::format("tasks {:4}", tasks)};
          const Outcome heft = contest.outcome("heft");
          const Outcome peft = contest.outcome("peft");
          Outcome least = heft;
          for (const Outcome& other :
               {peft, contest.outcome("energy-greedy"), contest.outcome("offload"),
                contest.outcome("dmda"), contest.outcome("dmdas"), contest.outcome("lws")})
            least = {std::min(least.seconds, other.seconds), std::min(least.joules, other.joules)};

          const double seconds = contest.outcome("taskrun").seconds;
          if (ratio < 1)
            light_time.add(seconds, std::min(heft.seconds, peft.seconds));
          else
            time.add(groups, seconds, std::min(heft.seconds, peft.seconds));
          bounds[ratio].add(contest.energy_bound(), heft.joules);
          any_time.add(seconds, least.seconds);
          any_energy.add(contest.outcome("taskrun", Objective::energy).joules, least.joules);
          energy.add(groups,
                     contest.outcome("taskrun", Objective::energy, slack * heft.seconds).joules,
                     heft.joules);
        }
      }
    }
  }
  time.print("Time against the better of HEFT and PEFT", "where transfers matter", -15);
  energy.print("Energy against HEFT, within 1.2 times its time", "all", -30);
  constexpr double rounding = 1e-6;
  Rows rows{
      Distribution::header(), light_time.row("time against HEFT and PEFT, ratio 0.1"),
      any_time.row("time against the best baseline", "never worse", any_time.worst() < rounding),
      any_energy.row("energy against the best baseline", "never worse",
                     any_energy.worst() < rounding)};
  for (auto& [ratio, bound] : bounds)
    rows.push_back(bound.row(fmt::format("bound on energy against HEFT, ratio {}", ratio)));
  print_table("  Others", rows);
}

}  // namespace taskrun
