#include "runtime/registry.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>
#include <sstream>

#include "codelets/catalog.hpp"
#include "graphs/error.hpp"

namespace taskrun {
namespace {

struct Registry {
  std::recursive_mutex mutex;  // a plug-in registers while it is being loaded
  std::shared_ptr<const Catalog> catalog{&builtin_codelets(), [](const Catalog*) {}};
  std::set<void*> plugins;
  bool has_read_environment = false;
};

// Never destroyed: a codelet may hold objects of an interpreter that has gone by then.
Registry& registry() {
  static auto* const one = new Registry;
  return *one;
}

}  // namespace

std::shared_ptr<const Catalog> current_codelets() {
  const std::scoped_lock lock(registry().mutex);
  if (!std::exchange(registry().has_read_environment, true)) {
    const char* const listed = std::getenv("TASKRUN_PLUGINS");
    std::istringstream paths(listed != nullptr ? listed : "");
    for (std::string path; std::getline(paths, path, ':');)
      if (!path.empty()) load_plugin(path);
  }
  return registry().catalog;
}

void register_codelet(Codelet codelet) {
  if (builtin_codelets().contains(codelet.name))
    throw InputError("codelet '{}': taskrun ships one of that name", codelet.name);
  const std::scoped_lock lock(registry().mutex);
  auto extended = std::make_shared<Catalog>(*registry().catalog);
  add(*extended, std::move(codelet));
  registry().catalog = std::move(extended);
}

void load_plugin(const std::string& path) {
  const std::scoped_lock lock(registry().mutex);
  void* const library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw InputError("{}: cannot be loaded as a plug-in: {}", path, dlerror());
  if (registry().plugins.contains(library)) return;
  const auto entry = reinterpret_cast<int (*)()>(dlsym(library, "taskrun_plugin"));
  if (entry == nullptr) throw InputError("{}: has no function taskrun_plugin", path);
  if (const int status = entry(); status != 0)
    throw InputError("{}: taskrun_plugin returned {}", path, status);
  registry().plugins.insert(library);
}

}  // namespace taskrun
