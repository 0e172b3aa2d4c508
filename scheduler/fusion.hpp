#pragma once

#include <optional>

#include "graphs/problem.hpp"

namespace taskrun {

// Puts a fused variant in the place of each run of tasks that it can replace: they agree on
// shared ports, parameters and device, and nothing else needs what passes between them.
// The new tasks come after the old. Nothing if there is no such run.
std::optional<Problem> fused_form(const Problem& problem, const Catalog& catalog);

// The same for the variants that have no exact implementation, which `fused_form` leaves out: where
// is_chosen(the run's first task).
std::optional<Problem> inexactly_fused(const Problem& problem, const Catalog& catalog,
                                       const std::function<bool(int)>& is_chosen);

// A fused variant may lack a GPU that its stages have.
bool loses_a_gpu(const Problem& staged, const Problem& fused, const Platform& platform);

}  // namespace taskrun
