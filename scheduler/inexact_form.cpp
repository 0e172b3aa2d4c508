#include "scheduler/inexact_form.hpp"

#include <fmt/core.h>

#include <cmath>

#include "scheduler/fusion.hpp"

namespace taskrun {

InexactForm inexact_form(const Problem& problem, const Catalog& catalog, const Platform& platform,
                         const Goal& goal, OpticalAssessor& assessor) {
  InexactForm form;
  if (!platform.offers(DeviceKind::optical)) return form;
  std::optional<Problem> all = inexactly_fused(problem, catalog, [](int) { return true; });
  if (!all) return form;
  assessor.add_options(*all);
  const Exclusions exclusions = share_tolerance(*all, catalog, platform, goal);

  // Those that lose must not drag down those that gain. Else the simulator has the last word.
  std::vector<int> losing;
  for (auto index = static_cast<int>(problem.tasks.size()); index < std::ssize(all->tasks);
       ++index) {
    const Task& task = all->tasks[index];
    const double exact = exact_cost(task, catalog, platform, problem.precision, goal);
    const double inexact = inexact_cost(task, platform, problem.precision, goal);
    form.is_forced |= std::isinf(exact);
    if (std::isinf(exact) || std::isfinite(inexact)) {
      (inexact <= exact ? form.sites : losing).push_back(task.first_stage);
      form.exclusions[task.first_stage] = fmt::format(
          "{} keeps the tolerance, but is no better for the objective", task.codelet->name);
    } else if (exclusions.contains(index)) {
      form.exclusions[task.first_stage] = exclusions.at(index);
    } else if (const std::string obstacle = optical_obstacle(task); !obstacle.empty()) {
      form.exclusions[task.first_stage] = obstacle;
    }
  }
  if (form.sites.empty()) form.sites = losing;
  std::sort(form.sites.begin(), form.sites.end());
  form.problem = inexactly_fused(problem, catalog, [&](int first) {
    return std::binary_search(form.sites.begin(), form.sites.end(), first);
  });
  return form;
}

}  // namespace taskrun
