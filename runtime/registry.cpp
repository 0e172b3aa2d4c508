#include "runtime/registry.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <list>
#include <mutex>
#include <set>
#include <sstream>

#include "codelets/catalog.hpp"

namespace taskrun {
namespace {

struct Registry {
  std::recursive_mutex mutex;  // a plug-in registers while it is being loaded
  std::shared_ptr<const Catalog> catalog;
  std::list<std::vector<Policy>> policies;
  std::set<void*> plugins, offerers;  // as dlopen knows them

  // The loader's own lock is held while a library offers, so this one guards nothing else.
  std::mutex offers_mutex;
  std::list<Codelet (*)()> offers;
};

// Never destroyed: it may hold objects of an interpreter that has gone by then.
Registry& bare_registry() {
  static auto* const one = new Registry;
  return *one;
}

void accept_offers() {
  while (true) {
    std::unique_lock lock(bare_registry().offers_mutex);
    std::list<Codelet (*)()>& offers = bare_registry().offers;
    if (offers.empty()) return;
    const auto make = offers.front();
    offers.pop_front();
    lock.unlock();
    register_codelet(make());
    Dl_info symbol{};
    void* library = nullptr;
    dladdr1(reinterpret_cast<void*>(make), &symbol, &library, RTLD_DL_LINKMAP);
    bare_registry().offerers.insert(library);
  }
}

class OpenRegistry {
 public:
  OpenRegistry() : lock_(bare_registry().mutex) {
    if ((*this)->catalog) return;
    (*this)->catalog = {&builtin_codelets(), [](const Catalog*) {}};
    (*this)->policies.push_back(builtin_policies());
    const char* const listed = std::getenv("TASKRUN_PLUGINS");
    std::istringstream paths(listed != nullptr ? listed : "");
    for (std::string path; std::getline(paths, path, ':');)
      if (!path.empty()) load_plugin(path);
  }

  Registry* operator->() const { return &bare_registry(); }

 private:
  std::scoped_lock<std::recursive_mutex> lock_;
};

}  // namespace

std::shared_ptr<const Catalog> current_codelets() {
  const OpenRegistry registry;
  accept_offers();
  return registry->catalog;
}

const std::vector<Policy>& current_policies() { return OpenRegistry()->policies.back(); }

void register_codelet(Codelet codelet) {
  if (builtin_codelets().contains(codelet.name))
    throw InputError("codelet '{}': taskrun ships one of that name", codelet.name);
  codelet.is_users = true;
  const OpenRegistry registry;
  auto extended = std::make_shared<Catalog>(*registry->catalog);
  add(*extended, std::move(codelet));
  registry->catalog = std::move(extended);
}

void register_policy(Policy policy) {
  if (policy.name.empty() || nearest(policy.name, names_of(builtin_policies()), 0) != nullptr)
    throw InputError("policy '{}': it needs a name that no shipped policy has", policy.name);
  const OpenRegistry registry;
  std::vector<Policy> extended = registry->policies.back();
  std::erase_if(extended, [&](const Policy& known) { return known.name == policy.name; });
  extended.push_back(std::move(policy));
  registry->policies.push_back(std::move(extended));
}

void offer_codelet(Codelet (*make)()) {
  const std::scoped_lock lock(bare_registry().offers_mutex);
  bare_registry().offers.push_back(make);
}

void load_plugin(const std::string& path) {
  const OpenRegistry registry;
  accept_offers();
  const std::filesystem::path file = std::filesystem::absolute(path);
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw InputError("{}: cannot be loaded as a plug-in: {}", path, dlerror());
  if (registry->plugins.contains(library)) return;
  try {
    accept_offers();
    const auto entry = reinterpret_cast<int (*)()>(dlsym(library, "taskrun_plugin"));
    if (entry == nullptr && !registry->offerers.contains(library))
      throw InputError("it has no codelet, and no function taskrun_plugin");
    last_failure().clear();
    if (const int status = entry != nullptr ? entry() : 0; status != 0)
      throw InputError("taskrun_plugin returned {}{}{}", status, last_failure().empty() ? "" : ": ",
                       last_failure());
  } catch (const std::exception& error) {
    throw InputError("{}: {}", path, error.what());
  }
  registry->plugins.insert(library);
}

std::string& last_failure() {
  thread_local std::string message;
  return message;
}

}  // namespace taskrun
