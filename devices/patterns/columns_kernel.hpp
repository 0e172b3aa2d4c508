// Makes a Kernel of a columns body. Each device's runner is instantiated beside the codelet, by
// that device's compiler.
#pragma once

#include <type_traits>
#include <vector>

#include "devices/choose_runner.hpp"
#include "devices/patterns/profiles.hpp"
#include "devices/patterns/signature.hpp"
#include "devices/patterns/sweeping_kernel.hpp"

namespace taskrun {

// `bypass_cache`: the outputs are too large to be found in a cache later.
template <Isa isa, class Body, class Real>
void sweep_on_cpu(const ColumnSweep<Body, Real>& sweep, bool bypass_cache, Stream);

template <class Body, class Real>
void sweep_on_cuda(const ColumnSweep<Body, Real>& sweep, bool, Stream stream);

template <Isa isa, class Body, class Real>
void profiles_on_cpu(const ColumnSweep<Body, Real>& sweep, bool, Stream);

template <class Body, class Real>
void profiles_on_cuda(const ColumnSweep<Body, Real>& sweep, bool, Stream stream);

template <class Body, class Real>
class ColumnsKernel : public SweepingKernel {
 public:
  using Sweep = ColumnSweep<Body, Real>;

  ColumnsKernel(const KernelSetup& setup, const Signature& signature,
                const typename Body::template Constants<Real>& constants)
      : SweepingKernel(setup, signature.ports, arithmetic_bytes(), !is_profile),
        sweep_{constants, {}, {}, static_cast<int>(setup.layouts.front().rows), 0, 0, 0},
        field_of_port_(signature.fields) {
    static_assert(Body::fields <= most_ports);
    if constexpr (is_profile)
      run_ = TASKRUN_CHOOSE_RUNNER(setup.device, profiles, Body, Real);
    else
      run_ = TASKRUN_CHOOSE_RUNNER(setup.device, sweep, Body, Real);
    for (size_t port = 0; port < field_of_port_.size(); ++port)
      sweep_.rows[field_of_port_[port]] = static_cast<int>(setup.layouts[port].rows);
  }

 private:
  static constexpr bool is_profile = std::is_base_of_v<ProfileBody, Body>;

  static constexpr int arithmetic_bytes() {
    if constexpr (is_profile)
      return sizeof(typename Body::template Arithmetic<Real>);
    else
      return sizeof(Real);
  }

  void launch(const Launch& launch, Stream stream) const override {
    Sweep sweep = sweep_;
    for (size_t port = 0; port < field_of_port_.size(); ++port)
      sweep.field[field_of_port_[port]] = launch.ports[port];
    sweep.block_width = launch.block_width;
    sweep.blocks = launch.blocks;
    sweep.columns = launch.columns;
    run_(sweep, launch.bypass_cache, stream);
  }

  Sweep sweep_;
  std::vector<int> field_of_port_;
  void (*run_)(const Sweep&, bool, Stream);
};

}  // namespace taskrun
