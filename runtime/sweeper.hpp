// Plans a graph, and may run it, for each combination of policies, goals and parameters.
#pragma once

#include <functional>

#include "runtime/loaded_graph.hpp"

namespace taskrun {

struct SweepPoint {
  std::vector<std::string> values;  // of the swept parameters
  std::string policy;
  Goal goal;
  std::string refusal{};  // why there is no plan
  Outcome predicted{};
  Report report{};  // measured, or else simulated
  bool is_on_front = false;

  [[nodiscard]] Outcome outcome() const { return {report.seconds, report.total_energy().joules}; }
};

struct Sweep {
  std::string graph, platform;
  std::vector<std::string> parameters;
  std::vector<SweepPoint> points;
  bool is_measured = false;

  // A point is on the front unless another, with the same parameters, beats it in time or energy
  // and is no worse in the other.
  void mark_front();
};

// Told what comes next. If it throws, the sweep stops.
using SweepProgress = std::function<void(const std::string&)>;

Sweep sweep(const SweepOptions& options, const LoadedGraph& loaded, const SweepProgress& progress);

}  // namespace taskrun
