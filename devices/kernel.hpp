// An implementation of a codelet, ready to run on one device.
#pragma once

#include <memory>
#include <span>

#include "graphs/blocks.hpp"
#include "graphs/codelet.hpp"

namespace taskrun {

class Device;

// A cudaStream_t on a GPU, else null.
using Stream = void*;

struct KernelSetup {
  Call call;
  std::span<const BlockLayout> layouts;  // in the order of the ports
  Device& device;
  std::string_view variant{};
  bool is_chained = false;   // its chain wants some of its outputs in the cache
  double allowed_error = 0;  // for an inexact kernel that knows its own
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  // Neither allocates nor waits. `data` has the address of block 0 for each port; only `blocks`,
  // and what the ports' reach adds, exist behind it. It is null for an optional port whose buffer
  // is absent. A CPU runs several ranges at once.
  virtual void run(void* const* data, BlockRange blocks, Stream stream) const = 0;

  // The largest so far, if it is an emulation that compares itself with the exact result.
  [[nodiscard]] virtual std::optional<double> measured_error() const { return std::nullopt; }
};

// Calls `use` with a number of that precision.
template <class Use>
auto with_real(Precision precision, const Use& use) {
  return precision == Precision::float64 ? use(double{}) : use(float{});
}

// An Implementation's `prepare`, for a kernel that is a template over its precision.
template <template <class Real> class KernelOf>
std::unique_ptr<Kernel> prepare(const KernelSetup& setup) {
  return with_real(setup.call.precision, [&](auto real) -> std::unique_ptr<Kernel> {
    return std::make_unique<KernelOf<decltype(real)>>(setup);
  });
}

// For a kernel that serves both.
template <class Prepare>
std::vector<Implementation> on_cpu_and_cuda(const Prepare& prepare) {
#ifdef TASKRUN_CUDA
  return {{DeviceKind::cpu, prepare}, {DeviceKind::cuda, prepare}};
#else
  return {{DeviceKind::cpu, prepare}, {DeviceKind::cuda, nullptr}};
#endif
}

template <template <class Real> class KernelOf>
std::vector<Implementation> on_cpu_and_cuda() {
  return on_cpu_and_cuda(&prepare<KernelOf>);
}

}  // namespace taskrun
