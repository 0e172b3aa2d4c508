#include "scheduler/ranks/division.hpp"

#include <cmath>
#include <numeric>

#include "scheduler/fusion.hpp"
#include "scheduler/ranks/balancing.hpp"
#include "scheduler/ranks/exchanges.hpp"
#include "scheduler/usage.hpp"

namespace taskrun {
namespace {

// Then come the block widths, by dimension.
enum Wish { seconds_alone, keeps_stages, is_emulated, first_width };

// Short enough to follow a change, and long against the waiting that a pause costs.
constexpr double sample_seconds = 0.1;

double size_of(const Task& task) { return task.cost.bytes + task.cost.flops; }

double size_of(const Problem& problem, const std::vector<Step>& steps) {
  double size = 0;
  problem.for_each_task(
      steps, [&](int task, double times) { size += times * size_of(problem.tasks[task]); });
  return size;
}

// A user's codelet that declares no flops may take any time. Shipped relayouts count too.
bool has_unknown_cost(const Problem& problem, const std::vector<Step>& steps) {
  bool is_unknown = false;
  problem.for_each_task(steps, [&](int index, double) {
    const Task& task = problem.tasks[index];
    is_unknown |= task.codelet->cost != nullptr && task.cost.flops == 0;
  });
  return is_unknown;
}

bool any_wishes(std::span<const std::vector<double>> wishes, Wish wish) {
  return std::ranges::any_of(wishes, [wish](const auto& one) { return one[wish] != 0; });
}

bool has_devices_for_all(const Problem& problem, const Platform& platform) {
  bool has_them = true;
  problem.for_each_task(problem.steps, [&](int index, double) {
    const Task& task = problem.tasks[index];
    has_them &= !task.codelet->computes() ||
                std::ranges::any_of(platform.devices, [&](const DeviceInfo& device) {
                  return device.takes_tasks && device.matches(task.device) &&
                         task.codelet->implementation(device.kind) != nullptr;
                });
  });
  return has_them;
}

// Narrower, if the ranks would have too few blocks to be even.
std::int64_t fitting_width(std::int64_t width, std::int64_t points_of_a_rank) {
  constexpr std::int64_t enough_blocks = 16;
  while (width % (2 * block_multiple) == 0 && points_of_a_rank < enough_blocks * width) width /= 2;
  return width;
}

}  // namespace

std::vector<double> wishes_of(const Problem& given, const Catalog& catalog,
                              const Platform& platform, const PlanningOptions& options) {
  const std::optional<Problem> fused = options.fuse ? fused_form(given, catalog) : std::nullopt;
  const bool fuses =
      fused && !loses_a_gpu(given, *fused, platform) && has_devices_for_all(*fused, platform);
  const Problem& problem = fuses ? *fused : given;
  const Usage usage(problem);
  const Goal goal;
  const Roster everyone;
  const Brief brief{problem, platform, goal, options, everyone};
  std::vector<double> wishes{0, fuses ? 0.0 : 1.0, 0};
  double speed = 0;
  double fastest = 0;
  int leader = 0;
  for (int index = 0; index < brief.devices(); ++index) {
    const DeviceInfo& device = platform.devices[index];
    if (!device.takes_tasks) continue;
    const bool is_model = device.kind == DeviceKind::fpga || device.kind == DeviceKind::optical;
    if (is_model) wishes[is_emulated] = 1;
    double seconds = device.segment_seconds;
    for (const auto& [task, times] : usage.tasks) {
      const Task& one = problem.tasks[task];
      seconds +=
          times *
          (is_model
               ? nominal_seconds(one.cost, device)
               : estimate(one, default_variant(one, device), device, {problem.precision}).seconds);
    }
    speed += 1 / seconds;
    if (1 / seconds > fastest) leader = index;
    fastest = std::max(fastest, 1 / seconds);
  }
  wishes[seconds_alone] = speed > 0 ? 1 / speed : 1;
  for (int dimension = 0; dimension < std::ssize(problem.dimensions); ++dimension)
    wishes.push_back(static_cast<double>(usage.block_width(brief, dimension, leader)));
  return wishes;
}

Division::Division(const Problem& problem, const Catalog& catalog, const PlanningOptions& options,
                   std::vector<int> node_of_rank, std::span<const std::vector<double>> wishes) {
  const std::optional<Problem> fused = options.fuse && !any_wishes(wishes, keeps_stages)
                                           ? fused_form(problem, catalog)
                                           : std::nullopt;
  problem_ = fused ? *fused : problem;
  problem_.node_of_rank = std::move(node_of_rank);
  leaders_ = divisible_dimensions(problem_);
  if (problem_.is_hosted) follow_host();

  double speed = 0;
  for (const std::vector<double>& one : wishes) speed += 1 / one[seconds_alone];
  for (const std::vector<double>& one : wishes) shares.push_back(1 / one[seconds_alone] / speed);
  for (size_t index = 0; index < leaders_.size(); ++index) {
    Dimension& dimension = problem_.dimensions[index];
    const bool is_fixed = problem_.is_hosted || leaders_[index] < 0 || dimension.block_width > 0 ||
                          options.block_width > 0;
    for (const std::vector<double>& one : wishes)
      dimension.block_width =
          std::max<std::int64_t>(dimension.block_width, std::llround(one[first_width + index]));
    if (!is_fixed)
      dimension.block_width =
          fitting_width(dimension.block_width, dimension.size / problem_.ranks());
    if (const auto given = given_.find(leaders_[index]); given != given_.end())
      for (int rank = 0; rank < problem_.ranks(); ++rank)
        dimension.block_width = std::gcd(dimension.block_width, given->second[rank]);
  }

  if (problem_.is_hosted || any_wishes(wishes, is_emulated)) return;
  const double seconds_of_a_unit = 1 / speed / size_of(problem_, problem_.steps);
  add_pauses(problem_, [&](const Loop& loop) {
    constexpr double pauses_of_a_blind_loop = 32;
    const auto span = static_cast<double>(loop.span);
    double iterations = span * sample_seconds / (seconds_of_a_unit * size_of(problem_, loop.steps));
    if (has_unknown_cost(problem_, loop.steps))
      iterations =
          std::min(iterations, span * static_cast<double>(loop.count) / pauses_of_a_blind_loop);
    return options.rebalance_every.value_or(iterations < 1e15 ? std::llround(std::ceil(iterations))
                                                              : 0);
  });
}

// A host's arrays are whole along any dimension that it has not cut.
void Division::follow_host() {
  for (size_t index = 0; index < leaders_.size(); ++index) {
    const Dimension& dimension = problem_.dimensions[index];
    if (dimension.cuts.empty()) continue;
    if (leaders_[index] < 0) leaders_[index] = static_cast<int>(index);
    if (given_.emplace(leaders_[index], dimension.cuts).first->second != dimension.cuts)
      throw InputError(
          "'{}' has the same points as another dimension, so a rank must own as many of both",
          dimension.name);
  }
  for (const Buffer& buffer : problem_.buffers)
    if (const int last = buffer.split_dimension();
        last >= 0 && (buffer.is_input || buffer.is_output) && !given_.contains(leaders_[last]))
      std::ranges::replace(leaders_, int{leaders_[last]}, -1);
}

std::int64_t Division::grain_of(int leader) const {
  std::int64_t grain = 1;
  for (size_t index = 0; index < leaders_.size(); ++index)
    if (leaders_[index] == leader) grain = std::lcm(grain, problem_.dimensions[index].block_width);
  return grain;
}

std::vector<std::vector<std::int64_t>> Division::cuts() const {
  std::vector<std::vector<std::int64_t>> all(leaders_.size());
  for (size_t index = 0; index < all.size(); ++index) {
    if (leaders_[index] < 0) continue;
    if (const auto given = given_.find(leaders_[index]); given != given_.end()) {
      all[index] = given->second;
      continue;
    }
    const std::int64_t points = problem_.dimensions[index].size;
    const std::int64_t grain = grain_of(leaders_[index]);
    // Rank 0 always has some, so its problem has every task, which files and reports go by.
    all[index] = {0};
    double so_far = 0;
    for (const double share : shares) {
      const double grains =
          (so_far += share) * static_cast<double>(points) / static_cast<double>(grain);
      all[index].push_back(
          std::min(std::max<std::int64_t>(std::llround(grains), 1) * grain, points));
    }
    all[index].back() = points;
  }
  return all;
}

std::vector<double> Division::work() const {
  const std::vector<std::vector<std::int64_t>> all = cuts();
  std::vector<double> sizes(all.size());
  problem_.for_each_task(problem_.steps, [&](int index, double times) {
    if (const Task& task = problem_.tasks[index]; task.dimension >= 0)
      sizes[task.dimension] += times * size_of(task);
  });
  std::vector<double> parts(shares.size());
  for (size_t dimension = 0; dimension < all.size(); ++dimension)
    for (size_t rank = 0; rank + 1 < all[dimension].size(); ++rank)
      parts[rank] += sizes[dimension] *
                     static_cast<double>(all[dimension][rank + 1] - all[dimension][rank]) /
                     static_cast<double>(all[dimension].back());
  const double total = std::reduce(parts.begin(), parts.end());
  for (double& part : parts) part = total > 0 ? part / total : 0;
  return parts;
}

Problem Division::part_of(int rank, const Platform& platform) const {
  Problem part = problem_;
  part.rank = rank;
  std::vector<std::vector<std::int64_t>> all = cuts();
  for (size_t index = 0; index < all.size(); ++index)
    part.dimensions[index].cuts = std::move(all[index]);
  add_exchanges(part);
  drop_idle_tasks(part);
  // Within a node, the CPU's own cores do the copying, so there is nothing to hide.
  const bool overlaps =
      platform.offers(DeviceKind::cuda) ||
      std::ranges::count(part.node_of_rank, part.node_of_rank.front()) < part.ranks();
  for (const Buffer& buffer : part.buffers)
    if (overlaps && buffer.ghosts > 0) {
      std::int64_t& edge = part.dimensions[buffer.split_dimension()].edge_points;
      edge = std::max<std::int64_t>(edge, buffer.ghosts);
    }
  return part;
}

Decision decide_for_rank(const Division& division, int rank, const Catalog& catalog,
                         const Platform& platform, PlanningOptions options) {
  if (options.deadline || options.power_cap)
    throw InputError("{}: ranks plan apart, so they cannot promise it together",
                     options.deadline ? "--deadline" : "--power-cap");
  options.fuse = false;
  return decide(division.part_of(rank, platform), catalog, platform, options);
}

}  // namespace taskrun
