// The standard case, and the Courant numbers' way from a file's order into the pattern's.
#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "codelets/structured/component.hpp"
#include "codelets/structured/declarations.hpp"
#include "devices/patterns/rows.hpp"

namespace taskrun::structured {
namespace {

Port courant_port(Access access) {
  return {"courant", access, {{"x", "y", "z", "axis"}}, "", "on each cell's upper faces"};
}

// The rows of a plane, its cells, and where the axis starts.
std::vector<std::int64_t> sizes_of(const Call& call) {
  const std::int64_t plane = call.extents[1].rows;
  return {divide_up(plane, Component<float>::row_length), plane,
          static_cast<std::int64_t>(call.arguments[0]) * call.extents[0].rows};
}

template <class Real>
class ComponentKernel : public Kernel {
 public:
  explicit ComponentKernel(const KernelSetup& setup)
      : sizes_(sizes_of(setup.call)), run_(setup.device) {}

  void run(void* const* data, BlockRange planes, Stream stream) const override {
    run_({static_cast<int>(sizes_[0]), sizes_[1], sizes_[2], static_cast<Real*>(data[0]),
          static_cast<Real*>(data[1])},
         planes, stream);
  }

 private:
  std::vector<std::int64_t> sizes_;
  RowsRunner<Component<Real>> run_;
};

template <class Real>
class WaveKernel : public Kernel {
 public:
  explicit WaveKernel(const KernelSetup& setup)
      : box_(setup.call.extents[0]), nz_(static_cast<std::int64_t>(setup.call.arguments[0])) {}

  void run(void* const* data, BlockRange planes, Stream) const override {
    const auto centre = [](std::int64_t index, std::int64_t size) {
      return size == 1 ? 0 : (static_cast<double>(index) + 0.5) / static_cast<double>(size);
    };
    for (std::int64_t x = planes.first; x < planes.end; ++x)
      for (std::int64_t at = 0; at < box_.rows; ++at)
        static_cast<Real*>(data[0])[x * box_.rows + at] = static_cast<Real>(
            2 + std::sin(2 * std::numbers::pi *
                         (centre(x, box_.points) + centre(at / nz_, divide_up(box_.rows, nz_)) +
                          centre(at % nz_, nz_))));
  }

 private:
  Extent box_;
  std::int64_t nz_;
};

template <class Real>
class DriftKernel : public Kernel {
 public:
  explicit DriftKernel(const KernelSetup& setup) : cells_(setup.call.extents[0].rows) {}

  void run(void* const* data, BlockRange axes, Stream) const override {
    for (std::int64_t axis = axes.first; axis < axes.end; ++axis)
      std::fill_n(static_cast<Real*>(data[0]) + axis * cells_, cells_, axis == 0 ? 0.25F : 0.125F);
  }

 private:
  std::int64_t cells_;
};

}  // namespace

void add_inputs(Catalog& catalog) {
  Port all = courant_port(Access::read);
  all.reach = Reach::whole;
  add(catalog, {.name = "mpdata-component",
                .description = "the Courant numbers along one axis",
                .ports = {all, box_port("component", Access::write)},
                .parameters = {{"axis", {}, "from 0", ValueType::integer, {0, 2}}},
                .validate =
                    [](const Call& call) {
                      return call.arguments[0] < static_cast<double>(call.extents[0].points)
                                 ? ""
                                 : fmt::format("the Courant numbers have only {} axes",
                                               call.extents[0].points);
                    },
                .implementations = on_cpu_and_cuda<ComponentKernel>() +
                                   on_fpga([]<class Real>(Real, const CircuitCall& call) {
                                     Circuit circuit =
                                         circuit_over_reals<Component<Real>, Real, 2, std::int64_t>(
                                             "codelets/structured/component.hpp", call);
                                     circuit.tables = [table = table_of(sizes_of(call))](Device&) {
                                       return std::vector<Table>{table};
                                     };
                                     circuit.port_bytes[0] = circuit.port_bytes[1];
                                     circuit.cycles = circuit.port_bytes[1] / sizeof(Real);
                                     return circuit;
                                   }),
                .takes_fields = true});
  add(catalog, {.name = "mpdata-wave",
                .description = "2 + a sine wave along the box's diagonal",
                .ports = {box_port("initial", Access::write)},
                .parameters = {{"nz", {}, "cells in z", ValueType::integer, {.min = 1}}},
                .implementations = {{DeviceKind::cpu, prepare<WaveKernel>}},
                .takes_fields = true});
  add(catalog,
      {.name = "mpdata-drift",
       .description = "Courant numbers of a quarter in x, and an eighth along the other axes",
       .ports = {courant_port(Access::write)},
       .implementations = {{DeviceKind::cpu, prepare<DriftKernel>}},
       .takes_fields = true});
}

}  // namespace taskrun::structured
