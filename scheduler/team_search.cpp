#include "scheduler/team_search.hpp"

#include <cmath>
#include <numeric>

#include "scheduler/footprint.hpp"
#include "scheduler/teams.hpp"

namespace taskrun {
namespace {

constexpr int most_tiles = 128;
constexpr int balancing_rounds = 3;
// A helper that is late holds everyone up, and one that is early costs only its own small part.
constexpr double helper_caution = 0.15;
// Tasks times tiles, over all trials but the first on each of two devices.
constexpr double trial_budget = 9e4;

bool are_twins(const DeviceInfo& a, const DeviceInfo& b) {
  return a.kind == b.kind && a.model == b.model && a.flops == b.flops &&
         a.bandwidth == b.bandwidth && a.own_memory == b.own_memory;
}

// The time of the device's busiest part: itself, or a direction of its link.
double load_of(const DeviceTotals& device) {
  return std::max(
      {device.busy_seconds, device.traffic[inward].seconds, device.traffic[outward].seconds});
}

class TeamSearch {
 public:
  TeamSearch(const Brief& brief, const Usage& usage, const Trial& trial)
      : brief_(brief), usage_(usage), trial_(trial) {}

  void run() {
    std::vector<int> devices;  // the host's CPU, then the strongest first
    for (int device = 0; device < brief_.devices(); ++device)
      if (brief_.is_on_duty(device)) devices.push_back(device);
    if (devices.empty()) devices.push_back(0);  // for a graph without tasks
    std::stable_sort(devices.begin() + 1, devices.end(), [this](int a, int b) {
      return brief_.platform.devices[a].flops > brief_.platform.devices[b].flops;
    });
    for (size_t rank = 0; rank < devices.size(); ++rank) try_alone(devices[rank], rank < 2);
    const auto is_large = [](double bytes) { return bytes >= 2 * smallest_tile_bytes; };
    if (brief_.options.tiles == 1 ||
        (brief_.options.tiles == 0 &&
         std::none_of(usage_.bytes_along.begin(), usage_.bytes_along.end(), is_large)))
      return;
    try_growing_teams(&Solo::load, false);
    if (brief_.goal.objective == Objective::time) return;
    try_growing_teams(&Solo::joules, false);
    if (brief_.goal.deadline) try_growing_teams(&Solo::joules, true);
  }

 private:
  struct Solo {
    int device;
    int tiles;
    double load;
    double joules;  // above idle
    double stretch;
  };

  std::optional<Prediction> attempt(const Team& team) {
    for (const Team::Member& member : team.members)
      spent_ += static_cast<double>(usage_.tasks.size()) * member.tiles;
    if (spent_ > trial_budget) return std::nullopt;
    return trial_(place_on(team, brief_, usage_));
  }

  void try_alone(int device, bool is_essential) {
    const DeviceInfo& info = brief_.platform.devices[device];
    const auto is_twin = [&](const Solo& solo) {
      return are_twins(brief_.platform.devices[solo.device], info);
    };
    std::optional<Prediction> best =
        is_essential ? trial_(place_on({{{device}}}, brief_, usage_)) : attempt({{{device}}});
    const auto twin = std::find_if(solos_.begin(), solos_.end(), is_twin);
    if (twin != solos_.end())
      return solos_.push_back({device, twin->tiles, twin->load, twin->joules, twin->stretch});

    const double largest = std::reduce(usage_.bytes_along.begin(), usage_.bytes_along.end(), 0.0,
                                       [](double a, double b) { return std::max(a, b); });
    int best_tiles = 1;
    for (int tiles = 2;
         info.own_memory && brief_.options.tiles == 0 &&
         tiles <= std::min(most_tiles, 4 * best_tiles) && tiles * smallest_tile_bytes <= largest;
         tiles *= 2) {
      const std::optional<Prediction> tiled = attempt({{{device, 1, tiles}}});
      if (!tiled || (best && !brief_.goal.prefers(*tiled, *best))) continue;
      best = tiled;
      best_tiles = tiles;
    }
    const double stretch = best && info.own_memory ? stretch_tiles(device, *best) : 1;
    if (best && best->devices[device].busy_seconds > 0)
      solos_.push_back({device, best_tiles, load_of(best->devices[device]),
                        best->devices[device].joules, stretch});
  }

  // Only a plan tells how little room the temporaries of chains take.
  double stretch_tiles(int device, Prediction& best) {
    constexpr double step = 1.25;
    constexpr double most = 30;
    double chosen = 1;
    if (brief_.options.tiles > 0 || !place_on({{{device}}}, brief_, usage_).streams[device])
      return chosen;
    for (int trial = 1; std::pow(step, trial) < most; ++trial) {
      const std::optional<Prediction> larger = attempt({{{device, 1, 1, std::pow(step, trial)}}});
      if (!larger) break;
      if (!brief_.goal.prefers(*larger, best)) continue;
      best = *larger;
      chosen = std::pow(step, trial);
    }
    return chosen;
  }

  void try_growing_teams(double Solo::*merit, bool to_deadline) {
    std::stable_sort(solos_.begin(), solos_.end(),
                     [merit](const Solo& a, const Solo& b) { return a.*merit < b.*merit; });
    for (auto end = solos_.begin() + 1; end < solos_.end();) {
      std::vector<Solo> members(solos_.begin(), ++end);
      const bool is_mixed = !are_twins(brief_.platform.devices[members.front().device],
                                       brief_.platform.devices[members.back().device]);
      const bool has_rows =
          std::find(usage_.has_rows.begin(), usage_.has_rows.end(), true) != usage_.has_rows.end();
      // Without measurements nothing tells the widths apart, and the first trial stands.
      balance(members, 0.5, balancing_rounds, is_mixed, to_deadline);
      if (!is_mixed || !has_rows || brief_.options.block_width > 0) continue;
      for (const double compromise : {0.25, 0.0, 0.75, 1.0}) {
        std::vector<Solo> balanced = members;
        balance(balanced, compromise, to_deadline ? balancing_rounds : 2, is_mixed, to_deadline);
      }
    }
  }

  // Each round corrects the members' loads by what the last one showed.
  void balance(std::vector<Solo>& members, double compromise, int rounds, bool is_mixed,
               bool to_deadline) {
    double slack = 0;  // of the last trial, beyond its largest load
    for (int round = 0; round < rounds; ++round) {
      const std::vector<double> weights =
          to_deadline ? weights_by_deadline(members, slack) : even_weights(members, is_mixed);
      Team team{{}, compromise};
      for (size_t i = 0; i < members.size(); ++i)
        team.members.push_back(
            {members[i].device, weights[i],
             static_cast<int>(std::ceil(members[i].tiles * std::sqrt(weights[i]))),
             members[i].stretch});
      const std::optional<Prediction> predicted = attempt(team);
      if (!predicted) return;
      double change = 0;
      slack = predicted->seconds;
      for (size_t i = 0; i < members.size(); ++i) {
        const double load = load_of(predicted->devices[members[i].device]);
        if (load == 0 || weights[i] == 0) return;  // the team is a smaller one
        change = std::max(change, std::abs(load / weights[i] / members[i].load - 1));
        members[i].load = load / weights[i];
        slack = std::min(slack, predicted->seconds - load);
      }
      if (change < 0.02 && !to_deadline) return;
    }
  }

  static std::vector<double> even_weights(const std::vector<Solo>& members, bool is_mixed) {
    std::vector<double> weights;
    weights.reserve(members.size());
    for (const Solo& member : members) weights.push_back(1 / member.load);
    const double fastest = *std::max_element(weights.begin(), weights.end());
    for (double& weight : weights)
      weight *= is_mixed ? 1 - helper_caution * (1 - weight / fastest) : 1;
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
    return weights;
  }

  [[nodiscard]] std::vector<double> weights_by_deadline(const std::vector<Solo>& members,
                                                        double slack) const {
    const double seconds = std::max(0.99 * brief_.goal.deadline.value_or(0) - slack, 0.0);
    std::vector<double> weights;
    double left = 1;
    for (const Solo& member : members) {
      weights.push_back(&member == &members.back() ? left : std::min(left, seconds / member.load));
      left -= weights.back();
    }
    return weights;
  }

  const Brief& brief_;
  const Usage& usage_;
  const Trial& trial_;
  std::vector<Solo> solos_;
  double spent_ = 0;
};

}  // namespace

void try_teams(const Brief& brief, const Usage& usage, const Trial& trial) {
  TeamSearch(brief, usage, trial).run();
}

bool teams_suffice(const Brief& brief, const Usage& usage) {
  constexpr double weak_helpers = 0.3;  // their speed together, against the fastest
  const double margin = brief.platform.split_margin;
  if (margin == 0 || brief.goal.objective != Objective::time || brief.goal.power_cap) return false;
  Footprint footprint;
  std::vector<double> alone(brief.devices());
  double each_at_its_best = 0;
  for (const auto& entry : usage.tasks) {
    const Task& task = brief.problem.tasks[entry.first];
    if (!task.codelet->computes()) continue;
    if (task.dimension < 0 ||
        task.dimension != brief.problem.tasks[usage.tasks.front().first].dimension)
      return false;
    footprint.add(brief.problem, task);
    double least = INFINITY;
    for (int device = 0; device < brief.devices(); ++device) {
      double seconds = INFINITY;
      brief.for_each_variant(task, device, [&](int variant) {
        seconds =
            std::min(seconds, entry.second * estimate(task, variant, brief.platform.devices[device],
                                                      {brief.problem.precision})
                                                 .seconds);
      });
      alone[device] += seconds;
      least = std::min(least, seconds);
    }
    each_at_its_best += least;
  }
  const double fastest = *std::min_element(alone.begin(), alone.end());
  double speed = 0;
  for (const double seconds : alone) speed += fastest / seconds;
  return !footprint.crosses_tiles() && speed < 1 + weak_helpers &&
         each_at_its_best > (1 - margin) * fastest;
}

}  // namespace taskrun
