// How ranks divide a problem. They agree on this, and each then plans its own part.
#pragma once

#include <span>

#include "scheduler/planner.hpp"

namespace taskrun {

// What a rank's devices would like, as numbers that it can send.
std::vector<double> wishes_of(const Problem& problem, const Catalog& catalog,
                              const Platform& platform, const PlanningOptions& options);

struct Division {
  // Both by rank. Cuts that the problem has already are a host's, and stay.
  Division(const Problem& problem, const Catalog& catalog, const PlanningOptions& options,
           std::vector<int> node_of_rank, std::span<const std::vector<double>> wishes);

  // By dimension, in points; empty for one that is not divided.
  [[nodiscard]] std::vector<std::vector<std::int64_t>> cuts() const;
  // The part of the work that each rank gets by those cuts.
  [[nodiscard]] std::vector<double> work() const;

  // With this rank's points, and the steps in which it meets the others.
  [[nodiscard]] Problem part_of(int rank, const Platform& platform) const;

  std::vector<double> shares;  // by rank; together they make 1

 private:
  void follow_host();
  [[nodiscard]] std::int64_t grain_of(int leader) const;

  Problem problem_;
  std::vector<int> leaders_;                        // by dimension
  std::map<int, std::vector<std::int64_t>> given_;  // by leader
};

Decision decide_for_rank(const Division& division, int rank, const Catalog& catalog,
                         const Platform& platform, PlanningOptions options);

}  // namespace taskrun
