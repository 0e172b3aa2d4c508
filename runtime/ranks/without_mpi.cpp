#include "graphs/error.hpp"
#include "runtime/ranks/ranks.hpp"

namespace taskrun {

std::shared_ptr<Ranks> Ranks::of_launcher() {
  return Launcher::of_environment().size > 1 ? of_host(0) : nullptr;
}

std::shared_ptr<Ranks> Ranks::of_host(int) {
  throw InputError("this taskrun was built without MPI, so a job cannot have several ranks");
}

}  // namespace taskrun
