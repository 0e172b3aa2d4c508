// Makes a Kernel of a columns body. Each device's runner is instantiated beside the codelet, by
// that device's compiler.
#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>
#include <vector>

#include "devices/choose_runner.hpp"
#include "devices/patterns/profiles.hpp"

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

// A CPU variant that writes even large outputs through the cache. Some memory systems prefer it.
constexpr std::string_view cached_stores = "cached-stores";

template <template <class Real> class KernelOf>
std::vector<Implementation> columns_implementations() {
  std::vector<Implementation> all = on_cpu_and_cuda<KernelOf>();
  all.push_back({DeviceKind::cpu, prepare<KernelOf>, std::string(cached_stores)});
  return all;
}

// A codelet's ports, and the body's field for each. The first has a row for each level.
struct Signature {
  std::vector<int> fields;
  std::vector<Port> ports;

  void add(int field, Port port) {
    fields.push_back(field);
    ports.push_back(std::move(port));
  }
};

template <class Body, class Real>
class ColumnsKernel : public Kernel {
 public:
  using Sweep = ColumnSweep<Body, Real>;

  ColumnsKernel(const KernelSetup& setup, const Signature& signature,
                const typename Body::template Constants<Real>& constants)
      : sweep_{constants, {}, {}, 0, 0, 0, 0}, columns_(setup.layouts.front().points) {
    if constexpr (std::is_base_of_v<ProfileBody, Body>)
      run_ = TASKRUN_CHOOSE_RUNNER(setup.device, profiles, Body, Real);
    else
      run_ = TASKRUN_CHOOSE_RUNNER(setup.device, sweep, Body, Real);
    sweep_.levels = static_cast<int>(setup.layouts.front().rows);
    sweep_.block_width = static_cast<int>(setup.layouts.front().width);
    std::int64_t bytes = 0;
    for (size_t port = 0; port < signature.fields.size(); ++port) {
      const BlockLayout& layout = setup.layouts[port];
      const std::int64_t block_bytes =
          layout.block_elements() * element_bytes(signature.ports[port].type, setup.call.precision);
      ports_.push_back({signature.fields[port], block_bytes});
      sweep_.rows[signature.fields[port]] = static_cast<int>(layout.rows);
      bytes += block_bytes * layout.blocks();
      // A launch indexes with 32 bits.
      most_blocks_ = std::min(most_blocks_,
                              std::numeric_limits<std::int32_t>::max() / layout.block_elements());
    }
    // A large last-level cache is shared with others, so only a core's own part is counted on.
    constexpr std::int64_t cache_of_a_thread = 2 << 20;
    bypass_cache_ = !setup.is_chained && setup.variant != cached_stores &&
                    bytes > cache_of_a_thread * setup.device.info().threads;
  }

  void run(void* const* data, BlockRange blocks, Stream stream) const override {
    Sweep sweep = sweep_;
    for (std::int64_t first = blocks.first; first < blocks.end; first += sweep.blocks) {
      sweep.blocks =
          static_cast<int>(std::clamp<std::int64_t>(most_blocks_, 1, blocks.end - first));
      sweep.columns = static_cast<int>(std::min(columns_ - first * sweep.block_width,
                                                std::int64_t{sweep.blocks} * sweep.block_width));
      for (size_t port = 0; port < ports_.size(); ++port)
        if (data[port] != nullptr)
          sweep.field[ports_[port].field] =
              static_cast<std::byte*>(data[port]) + first * ports_[port].block_bytes;
      run_(sweep, bypass_cache_, stream);
    }
  }

 private:
  struct FieldOfPort {
    int field;
    std::int64_t block_bytes;
  };

  Sweep sweep_;
  std::vector<FieldOfPort> ports_;
  std::int64_t columns_;
  std::int64_t most_blocks_ = std::numeric_limits<std::int32_t>::max();
  bool bypass_cache_ = false;
  void (*run_)(const Sweep&, bool, Stream);
};

}  // namespace taskrun
