#include "devices/patterns/mesh_codelet.hpp"

namespace taskrun::mesh {
namespace {

// A sum over the nodes is the work of one that has no levels.
double cells_of(const Layout& layout, const Call& call) {
  const auto has_levels = [](const Port& port) {
    return std::ranges::count(port.dimensions.value(), "level") > 0;
  };
  if (std::ranges::none_of(layout.ports, has_levels))
    return static_cast<double>(call.extents.front().points * call.extents.front().rows);
  return static_cast<double>(grid_of(call).points()) * levels_of(call) * layout.copies_in(call);
}

}  // namespace

Port port_of(std::string name, Access access, std::vector<std::string> dimensions,
             std::string description, std::string unit) {
  dimensions.emplace_back("node");
  return {std::move(name), access, std::move(dimensions), std::move(unit), std::move(description)};
}

Port reaching(Port port, int rings) {
  port.reach = Reach::halo;
  port.halo = rings;
  return port;
}

Port whole(Port port) {
  port.reach = Reach::whole;
  return port;
}

Port small_port(std::string name, Access access, std::vector<std::string> dimensions,
                std::string description, std::string unit) {
  return whole(
      {std::move(name), access, std::move(dimensions), std::move(unit), std::move(description)});
}

Codelet codelet_of(const Declaration& declaration) {
  std::vector<Parameter> parameters{
      {"grid", {}, "the octahedral grid", ValueType::grid},
      {"levels", {}, "from lid to lid", ValueType::integer, {1, 10000}},
      {"radius", 6371229.0, "of the sphere, in metres", ValueType::real, above_zero},
      {"height", {}, "between the lids, in metres", ValueType::real, above_zero}};
  parameters.insert(parameters.end(), declaration.parameters.begin(), declaration.parameters.end());
  return {
      .name = declaration.name,
      .description = declaration.description,
      .ports = declaration.layout.ports,
      .parameters = std::move(parameters),
      .fixed_sizes = fixed_sizes(),
      .cost =
          [layout = declaration.layout, flops = declaration.flops](const Call& call, Cost& cost) {
            cost.parallelism = cells_of(layout, call);
            cost.flops = flops * cost.parallelism;
          },
      .validate = [layout = declaration.layout](const Call& call) { return layout.fault_of(call); },
      .takes_nodes = true,
      .halo_points = [](const Call& call, int rings) { return nodes_within(grid_of(call), rings); },
      .gpu_table_bytes = resident_bytes};
}

// Each port has a channel of its own, which gives a value in a cycle.
template <class Real>
void finish_circuit(Circuit& circuit, Table first, const Declaration& declaration,
                    const Call& call) {
  circuit.tables = [first = std::move(first), make = declaration.table,
                    kept = KeptCall(call)](Device&) {
    const auto dual = MedianDual::of(grid_of(kept.call()));
    return std::vector<Table>{first, table_of(dual->links()),
                              table_of(dual->template rounded_shapes<Real>()),
                              table_of(table_for<Real>(make, *dual, kept.call()))};
  };
  const double cells = cells_of(declaration.layout, call);
  for (size_t port = 0; port < circuit.port_bytes.size(); ++port)
    if (declaration.layout.ports[port].reach == Reach::halo)
      circuit.port_bytes[port] = std::max(circuit.port_bytes[port], cells * faces * sizeof(Real));
  circuit.cycles = std::max(cells, *std::ranges::max_element(circuit.port_bytes) / sizeof(Real));
  circuit.operations = declaration.flops * cells;
  circuit.table_bytes = circuit.points * (sizeof(Links) + sizeof(Shape<Real>));
}

template void finish_circuit<float>(Circuit&, Table, const Declaration&, const Call&);
template void finish_circuit<double>(Circuit&, Table, const Declaration&, const Call&);

}  // namespace taskrun::mesh
