#include "codelets/basic/circuits.hpp"

#include "codelets/basic/chip.hpp"

namespace taskrun::basic {
namespace {

constexpr const char* source = "codelets/basic/chip.hpp";

double elements_of(const Call& call) {
  return static_cast<double>(call.extents.front().rows * call.extents.front().points);
}

template <class Body, class Real, int ports>
Circuit streamed_points(const CircuitCall& call, Real argument, Access of_y) {
  const Element element = element_of(ElementType::real, call.precision);
  const auto rows = static_cast<int>(call.extents.front().rows);
  const auto tap = [&](int port) {
    return Tap{port, port + 2 - ports, element, rows, 0, rows, 0, 0};
  };
  Circuit circuit =
      streaming_circuit<chip::Points<Body, Real>>(Circuit::Form::points, source, call, argument);
  for (int port = 0; port < (of_y == Access::write ? ports - 1 : ports); ++port)
    circuit.inputs.push_back(tap(port));
  circuit.outputs = {tap(ports - 1)};
  circuit.build.steps = rows;
  circuit.cycles = elements_of(call) / lanes_of(element);
  return circuit;
}

template <class Body, class Real, int ports>
Circuit addressed_points(const CircuitCall& call, Real argument, Access of_y) {
  Circuit circuit =
      circuit_over_reals<chip::AddressedPoints<Body, Real>, Real, ports, Real>(source, call);
  circuit.tables = [argument](Device&) { return std::vector<Table>{table_of(argument)}; };
  circuit.build.levels = static_cast<int>(call.extents.front().rows);
  circuit.cycles = elements_of(call);
  if (of_y == Access::read_write) circuit.port_bytes.back() *= 2;
  return circuit;
}

template <template <class> class Body, int ports>
Implementation elementwise(Access of_y, double operations) {
  return on_fpga([=]<class Real>(Real, const CircuitCall& call) {
    const Real argument = call.arguments.empty() ? 0 : static_cast<Real>(call.arguments.front());
    Circuit circuit = call.is_blocked
                          ? streamed_points<Body<Real>, Real, ports>(call, argument, of_y)
                          : addressed_points<Body<Real>, Real, ports>(call, argument, of_y);
    circuit.operations = operations * elements_of(call);
    return circuit;
  });
}

}  // namespace

Implementation fill_on_fpga() { return elementwise<Fill, 1>(Access::write, 0); }
Implementation copy_on_fpga() { return elementwise<Copy, 2>(Access::write, 0); }
Implementation axpy_on_fpga() { return elementwise<Axpy, 2>(Access::read_write, 2); }

// The plan decides how many sums there are, and they are few.
template <Result kind>
Implementation block_sums_on_fpga() {
  return on_fpga([]<class Real>(Real, const CircuitCall& call) {
    using Pattern = BlockSumsOnChip<Real, kind>;
    Circuit circuit = call.extents.size() == 3
                          ? addressing_circuit<Pattern, 0, Real, Real, double>(source, call)
                          : addressing_circuit<Pattern, 0, Real, double>(source, call);
    circuit.port_bytes.back() = word_bytes;
    circuit.build.levels = static_cast<int>(call.extents.front().rows);
    circuit.cycles = elements_of(call);
    circuit.operations = 2 * elements_of(call);
    return circuit;
  });
}

template <Result kind>
Implementation total_on_fpga() {
  return on_fpga([]<class Real>(Real, const CircuitCall& call) {
    Circuit circuit = addressing_circuit<TotalOnChip<Real, kind>, 0, double, Real>(source, call);
    circuit.port_bytes.front() = word_bytes;
    circuit.cycles = circuit.operations = total_lanes;
    return circuit;
  });
}

template Implementation block_sums_on_fpga<Result::sum>();
template Implementation block_sums_on_fpga<Result::root>();
template Implementation block_sums_on_fpga<Result::largest>();
template Implementation total_on_fpga<Result::sum>();
template Implementation total_on_fpga<Result::root>();
template Implementation total_on_fpga<Result::largest>();

}  // namespace taskrun::basic
