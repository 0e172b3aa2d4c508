#include "scheduler/audit.hpp"

#include <atomic>

namespace taskrun {
namespace {

std::atomic<Auditor> current_auditor = nullptr;

}  // namespace

void set_auditor(Auditor auditor) { current_auditor = auditor; }

void audit(const Problem& problem, const Platform& platform, const Plan& plan, const Goal& goal) {
  if (const Auditor auditor = current_auditor) auditor(problem, platform, plan, goal);
}

}  // namespace taskrun
