// The spectral codelets on an FPGA.
#pragma once

#include "codelets/spectral/legendre.hpp"
#include "codelets/spectral/operators_chip.hpp"
#include "devices/fpga/circuits.hpp"

namespace taskrun::spectral {

template <class Real, Direction direction>
Circuit legendre_circuit(const CircuitCall& call, const LegendreShape& shape);

template <class Real, Direction direction>
Circuit fourier_circuit(const CircuitCall& call, const Lines& lines);

template <class Real, Direction direction>
Circuit area_circuit(const CircuitCall& call, const Lines& rows, const Lines& columns);

// Its tables are the shape and then the vectors. Each port moves a real in a cycle.
template <class Pattern, class Real, size_t ports, class Shape, class... Entries>
Circuit operator_circuit(const CircuitCall& call, const Shape& shape,
                         const std::vector<Entries>&... vectors) {
  Circuit circuit = circuit_over_reals<Pattern, Real, ports, Shape, Entries...>(
      "codelets/spectral/operators_chip.hpp", call);
  circuit.tables = [tables = std::vector<Table>{table_of(shape), table_of(vectors)...}](Device&) {
    return tables;
  };
  circuit.cycles =
      *std::max_element(circuit.port_bytes.begin(), circuit.port_bytes.end()) / sizeof(Real);
  circuit.operations = circuit.cycles * ports;
  return circuit;
}

}  // namespace taskrun::spectral
