// Makes circuits of HLS patterns.
#pragma once

#include <span>
#include <typeinfo>
#include <utility>

#include "devices/fpga/testbench.hpp"
#include "devices/kernel.hpp"

namespace taskrun {

// As source would spell it.
std::string name_of_type(const std::type_info& type);

Element element_of(ElementType type, Precision precision);

template <class Entry>
Table table_of(const std::vector<Entry>& entries) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(entries));
  return {bytes.begin(), bytes.end()};
}

template <class Constants>
Table table_of(const Constants& constants) {
  return table_of(std::vector<Constants>(1, constants));
}

// `describe` takes a number of the precision, and the call.
template <class Describe>
Implementation on_fpga(Describe describe) {
  return {
      .kind = DeviceKind::fpga, .prepare = nullptr, .circuit = [describe](const CircuitCall& call) {
        return with_real(call.precision, [&](auto real) { return describe(real, call); });
      }};
}

inline std::vector<Implementation> operator+(std::vector<Implementation> some,
                                             Implementation more) {
  some.push_back(std::move(more));
  return some;
}

// The caller adds its taps and its costs.
template <class Pattern>
Circuit streaming_circuit(Circuit::Form form, const std::string& source, const CircuitCall& call,
                          const typename Pattern::Constants& constants) {
  using Constants = typename Pattern::Constants;
  const auto simulate = [](Testbench& bench) {
    const Constants own = *static_cast<const Constants*>(bench.addresses.front());
    Pattern::run(
        bench, bench.launch, own, [&](int input) { return bench.take(input); },
        [&](int output, int row, const chip::Word& word) { bench.give(output, row, word); });
  };
  return {.form = form,
          .source = source,
          .pattern = name_of_type(typeid(Pattern)),
          .simulate = simulate,
          .table_types = {name_of_type(typeid(Constants))},
          .tables = [table = table_of(constants)](Device&) { return std::vector<Table>{table}; },
          .points = static_cast<double>(call.extents.front().points)};
}

// The pattern's `run` takes pointers to these entries: of `tables` tables, and then of each port.
// The ports start with one pass over their bytes.
template <class Pattern, int tables, class... Entries>
Circuit addressing_circuit(const std::string& source, const CircuitCall& call) {
  const auto simulate = [](Testbench& bench) {
    [&]<size_t... index>(std::index_sequence<index...>) {
      Pattern::run(bench, bench.launch, static_cast<Entries*>(bench.addresses[index])...);
    }
    (std::index_sequence_for<Entries...>());
  };
  const std::vector<std::string> types{name_of_type(typeid(Entries))...};
  const std::vector<double> sizes{sizeof(Entries)...};
  Circuit circuit{.form = Circuit::Form::addressing,
                  .source = source,
                  .pattern = name_of_type(typeid(Pattern)),
                  .simulate = simulate,
                  .table_types = {types.begin(), types.begin() + tables},
                  .port_types = {types.begin() + tables, types.end()},
                  .points = static_cast<double>(call.extents.front().points)};
  for (size_t port = 0; port < circuit.port_types.size(); ++port)
    circuit.port_bytes.push_back(
        sizes[tables + port] *
        static_cast<double>(call.extents[port].rows * call.extents[port].points));
  return circuit;
}

// The same, where every port holds reals.
template <class Pattern, class Real, size_t ports, class... Tables>
Circuit circuit_over_reals(const std::string& source, const CircuitCall& call) {
  return [&]<size_t... port>(std::index_sequence<port...>) {
    return addressing_circuit<Pattern, sizeof...(Tables), Tables...,
                              std::enable_if_t<port <= ports, Real>...>(source, call);
  }
  (std::make_index_sequence<ports>());
}

}  // namespace taskrun
