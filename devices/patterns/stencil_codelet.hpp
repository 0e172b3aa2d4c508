// The implementations that a body on the stencil pattern gives. The codelet takes fields, each of
// which is a y-z plane. Its ports are the inputs, the profiles and the outputs. Without
// profiles, its first argument is nz.
#pragma once

#include "devices/choose_runner.hpp"
#include "devices/fpga/chip/stencil.hpp"
#include "devices/fpga/circuits.hpp"
#include "devices/fpga/traced.hpp"
#include "devices/patterns/stencil_runners.hpp"

namespace taskrun {

template <class Body>
Box box_of(const Call& call) {
  const auto nz = Body::profiles > 0 ? static_cast<int>(call.extents[Body::inputs].points)
                                     : static_cast<int>(call.arguments.front());
  return {static_cast<int>(call.extents.front().points),
          static_cast<int>(call.extents.front().rows / nz), nz};
}

// As even as they can be, if the inputs' planes of each may take so many bytes.
template <class Body, class Real>
int rows_in_a_tile(Box box, std::int64_t bytes) {
  const std::int64_t most =
      std::max<std::int64_t>(bytes / (Body::inputs * box.nz * std::int64_t{sizeof(Real)}) - 2, 4);
  return static_cast<int>(divide_up(box.ny, divide_up(box.ny, most)));
}

template <class Body, class Real>
class StencilKernel : public Kernel {
 public:
  StencilKernel(const KernelSetup& setup, const typename Body::template Constants<Real>& constants)
      : device_(setup.device),
        sweep_{constants, box_of<Body>(setup.call), {}, {}, {}, {}},
        bypass_cache_(outgrows_cache(setup, sweep_.box.nx * sweep_.box.plane() *
                                                (Body::inputs + Body::outputs) * sizeof(Real))),
        run_(TASKRUN_CHOOSE_RUNNER(setup.device, stencil, Body, Real)) {}

  void run(void* const* data, BlockRange x, Stream stream) const override {
    StencilSweep<Body, Real> sweep = sweep_;
    for (const Real*& input : sweep.input) input = static_cast<Real*>(*data++);
    for (int index = 0; index < Body::profiles; ++index)
      sweep.profile[index] = static_cast<Real*>(*data++);
    for (Real*& output : sweep.output) output = static_cast<Real*>(*data++);
    const std::int64_t ny = sweep.box.ny;
    if (device_.info().kind != DeviceKind::cpu) return run_(sweep, {x, {0, ny}, true}, stream);

    // Three planes of a tile, and a fourth that arrives, stay in a core's own cache.
    constexpr std::int64_t plane_bytes = 96 << 10;
    constexpr std::int64_t most_planes = 128;
    const std::int64_t rows = rows_in_a_tile<Body, Real>(sweep.box, plane_bytes);
    const std::int64_t tiles = divide_up(ny, rows);
    const std::int64_t planes = std::min(most_planes, divide_up(x.size(), device_.info().threads));
    device_.share_out(1, tiles * divide_up(x.size(), planes), [&](Device::Piece piece) {
      const std::int64_t first = x.first + piece.index / tiles * planes;
      const std::int64_t row = piece.index % tiles * rows;
      run_(sweep,
           {{first, std::min(first + planes, x.end)},
            {row, std::min(row + rows, ny)},
            bypass_cache_},
           stream);
    });
  }

 private:
  Device& device_;
  StencilSweep<Body, Real> sweep_;
  bool bypass_cache_;
  void (*run_)(const StencilSweep<Body, Real>&, StencilPiece, Stream);
};

template <class Body, class Real>
Circuit stencil_circuit(const std::string& source, const CircuitCall& call,
                        const typename Body::template Constants<Real>& constants) {
  using Pattern = chip::Stencil<Body, Real>;
  constexpr std::int64_t plane_bytes = 512 << 10;
  const Box box = box_of<Body>(call);
  const int rows = rows_in_a_tile<Body, Real>(box, plane_bytes);
  Circuit circuit = circuit_over_reals<Pattern, Real, Body::inputs + Body::profiles + Body::outputs,
                                       typename Pattern::Table>(source, call);
  circuit.tables = [table = table_of(typename Pattern::Table{constants, box, rows})](Device&) {
    return std::vector<Table>{table};
  };
  const int line = circuit.build.span = box.nz + (Body::is_periodic ? 2 : 0);
  circuit.build.store = (rows + 2) * line;
  circuit.cycles =
      static_cast<double>((box.ny + 2 * divide_up(box.ny, rows)) * line * (box.nx + 2));
  std::fill_n(circuit.port_bytes.begin(), Body::inputs, circuit.cycles * sizeof(Real));

  if (constexpr int most_in_a_buffer = 1 << 20; circuit.build.store > most_in_a_buffer)
    circuit.obstacle = "a few lines of its box are more than the chip's buffers hold";

  Tally::current() = {};
  Traced<Real> out[Body::outputs];
  Body::at(constants, Window<Body, Traced<Real>>{}, out);
  circuit.operations = Tally::current().operations * static_cast<double>(box.nx * box.plane());
  return circuit;
}

// `source` has the body, and constants(a number of the precision, the arguments) gives its
// constants.
template <class Body, class MakeConstants>
std::vector<Implementation> stencil_implementations(const std::string& source,
                                                    MakeConstants constants) {
  const auto prepare = [constants](const KernelSetup& setup) {
    return with_real(setup.call.precision, [&](auto real) -> std::unique_ptr<Kernel> {
      return std::make_unique<StencilKernel<Body, decltype(real)>>(
          setup, constants(real, setup.call.arguments));
    });
  };
  return on_cpu_and_cuda(prepare) +
         on_fpga([source, constants](auto real, const CircuitCall& call) {
           return stencil_circuit<Body, decltype(real)>(source, call,
                                                        constants(real, call.arguments));
         });
}

}  // namespace taskrun
