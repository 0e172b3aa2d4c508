// The codelets and policies that jobs can name: the shipped ones, and those that users add.
#pragma once

#include <memory>
#include <string>

#include "scheduler/policy.hpp"

namespace taskrun {

// As they are now; later additions make another catalog. The first call loads the plug-ins that
// TASKRUN_PLUGINS lists. Throws InputError if one of those, or an offered codelet, is wrong.
std::shared_ptr<const Catalog> current_codelets();
// The same, but these stay for good.
const std::vector<Policy>& current_policies();

// Each replaces a user's earlier one of that name, and throws InputError for a shipped one's name.
void register_codelet(Codelet codelet);
void register_policy(Policy policy);

// For static initialisers, which cannot report an error: it is made when it is first needed.
void offer_codelet(Codelet (*make)());

// Opens a shared library, which stays loaded. It must offer codelets, or have a function
// `int taskrun_plugin(void)` that gives 0. Throws InputError.
void load_plugin(const std::string& path);

// The message of the calling thread's last failure in the C interface, which a plug-in may use.
std::string& last_failure();

}  // namespace taskrun
