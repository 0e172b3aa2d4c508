// The codelets that graphs can name: the shipped ones, and those that users add.
#pragma once

#include <memory>
#include <string>

#include "graphs/codelet.hpp"

namespace taskrun {

// As they are now; later additions make another catalog. The first call loads the plug-ins that
// TASKRUN_PLUGINS lists.
std::shared_ptr<const Catalog> current_codelets();

// Replaces a user's earlier codelet of that name. Throws InputError for a shipped one's name.
void register_codelet(Codelet codelet);

// Opens a shared library, which stays loaded, and calls its `int taskrun_plugin(void)` if it has
// one. Throws InputError.
void load_plugin(const std::string& path);

}  // namespace taskrun
