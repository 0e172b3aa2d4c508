// Puts every plan through the checker: linked into the library's tests, and as a plug-in of the
// programs that other tests start.
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

#include "scheduler/audit.hpp"
#include "tests/support/plan_checker.hpp"

namespace taskrun::test {
namespace {

// An exception could pass for a refusal that the test expects.
void stop_at_a_fault(const Problem& problem, const Platform& platform, const Plan& plan,
                     const Goal& goal) {
  if (problem.ranks() > 1) return;  // the checker follows the data of one process
  if (const std::string fault = fault_in_plan(problem, platform, plan, goal); !fault.empty()) {
    fmt::print(stderr, "the checker refuses the plan of {}: {}\n", problem.name, fault);
    std::abort();
  }
  if (const char* const log = std::getenv("TASKRUN_AUDIT_LOG"))
    std::ofstream(log, std::ios::app) << problem.name << '\n';
}

[[maybe_unused]] const bool is_auditing = (set_auditor(stop_at_a_fault), true);

}  // namespace
}  // namespace taskrun::test

extern "C" int taskrun_plugin() { return 0; }
