// What happens wherever a host calls in: its thread keeps its state, and errors take one form.
#pragma once

#include <cfenv>
#include <cstdlib>
#include <mutex>

#include "devices/cuda/host_interop.hpp"
#include "graphs/error.hpp"
#include "taskrun/taskrun.hpp"

namespace taskrun {

// A host's traps, rounding and flushing to zero would change our bits, and our flags its own.
// Threads that start meanwhile inherit the default mode.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&hosts_); }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;

 private:
  std::fenv_t hosts_{};
};

// Thrown through the boundary as it is, such as an exception of Python's.
struct ForeignFailure {
  std::exception_ptr cause;
};

template <class Action>
auto across_boundary(const Action& action) {
  const DefaultFloatingPoint mode;
  const GpuContextKeeper context;
  try {
    return action();
  } catch (const Error&) {
    throw;
  } catch (const ForeignFailure& failure) {
    std::rethrow_exception(failure.cause);
  } catch (const InputError& error) {
    throw Error(Error::Kind::bad_input, error.what());
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::run_failed, "out of host memory");
  } catch (const std::exception& error) {
    throw Error(Error::Kind::run_failed, error.what());
  }
}

constexpr Access access_of(Intent intent) { return static_cast<Access>(intent); }
static_assert(access_of(Intent::write) == Access::write && access_of(Intent::read) == Access::read);

// netCDF and UDUNITS serve one thread at a time, and a plan counts on the memory that it saw free.
inline std::recursive_mutex& setup_mutex() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

// A host's global job outlives CUDA's runtime, so the system frees it. The first call must follow
// the making of that global.
inline bool is_exiting() {
  static bool has_begun = false;
  [[maybe_unused]] static const int hook = std::atexit([] { has_begun = true; });
  return has_begun;
}

}  // namespace taskrun
