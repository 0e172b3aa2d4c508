#include "tools/command/process.hpp"

#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "runtime/files/atomic_file.hpp"
#include "runtime/registry.hpp"
#include "tools/command/commands.hpp"

namespace taskrun {
namespace {

extern "C" void stop(int signal) {
  AtomicFile::abandon();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

int guarded(int argc, char** argv, const std::vector<Policy>& policies) {
  std::shared_ptr<Ranks> ranks;
  try {
    std::for_each(policies.begin(), policies.end(), register_policy);
    const ExitStatus status = dispatch(argc, argv, ranks);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw RunError("cannot write to stdout");
    return status;
  } catch (...) {
    if (ranks) ranks->fail(std::current_exception());
    const auto [status, message] = status_of(std::current_exception());
    std::fflush(stdout);
    // What keeps ranks from meeting keeps them all, and the first to end takes the others along.
    if (Launcher::of_environment().rank > 0) sleep(2);
    std::fprintf(stderr, "taskrun: %s\n", message.c_str());
    return status;
  }
}

}  // namespace

int taskrun_main(int argc, char** argv, const std::vector<Policy>& own_policies) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    if (std::signal(signal, stop) == SIG_IGN) std::signal(signal, SIG_IGN);  // as by nohup
  std::signal(SIGXFSZ, SIG_IGN);  // a failed write is then reported like a full disk
  // Planning a huge graph frees millions of small objects, and then needs as many again.
  mallopt(M_MXFAST, 0);
  mallopt(M_TOP_PAD, 64 << 20);
  const int status = guarded(argc, argv, own_policies);
  // HDF5's exit handler crashes on a file that it could not finish.
  if (status != success) _exit(status);
  return status;
}

}  // namespace taskrun
