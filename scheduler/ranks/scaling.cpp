#include "scheduler/ranks/scaling.hpp"

#include <set>

#include "scheduler/ranks/division.hpp"
#include "scheduler/ranks/sharing.hpp"

namespace taskrun {
namespace {

ScaledRun account_of(const Plan& plan) {
  return {plan.predicted, plan.predicted.exchanged.seconds,
          static_cast<double>(plan.memory_bytes[host_memory])};
}

}  // namespace

ScaledRun simulate_ranks(const Problem& problem, const Catalog& catalog, const Platform& node,
                         const PlanningOptions& options, int nodes, int ranks_in_a_node) {
  const int ranks = nodes * ranks_in_a_node;
  if (ranks == 1) return account_of(decide(problem, catalog, node, options).plan);
  std::vector<Platform> parts;
  std::vector<std::vector<double>> wishes;
  std::vector<int> node_of_rank;
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank < ranks_in_a_node) parts.push_back(share_of_node(node, rank, ranks_in_a_node));
    wishes.push_back(rank < ranks_in_a_node ? wishes_of(problem, catalog, parts[rank], options)
                                            : wishes[rank % ranks_in_a_node]);
    node_of_rank.push_back(rank / ranks_in_a_node);
  }
  const Division division(problem, catalog, options, std::move(node_of_rank), wishes);
  const std::vector<double> work = division.work();
  const int middle = nodes / 2 * ranks_in_a_node;

  ScaledRun slowest;
  double working_joules = 0;
  double sampled_work = 0;
  for (const int rank : std::set{0, middle, middle + ranks_in_a_node - 1, ranks - 1,
                                 static_cast<int>(std::ranges::max_element(work) - work.begin())}) {
    const Decision decision =
        decide_for_rank(division, rank, catalog, parts[rank % ranks_in_a_node], options);
    const ScaledRun own = account_of(decision.plan);
    working_joules += own.joules - own.seconds * idle_watts(decision.platform);
    sampled_work += work[rank];
    const double most_bytes = std::max(slowest.rank_bytes, own.rank_bytes);
    if (own.seconds > slowest.seconds) slowest = own;
    slowest.rank_bytes = most_bytes;
  }
  slowest.joules = nodes * idle_watts(node) * slowest.seconds +
                   working_joules / (sampled_work > 0 ? sampled_work : 1);
  return slowest;
}

}  // namespace taskrun
