// Declares codelets on a mesh, and gives a body of the pattern its implementations on all devices.
#pragma once

#include "devices/choose_runner.hpp"
#include "devices/fpga/chip/mesh.hpp"
#include "devices/fpga/circuits.hpp"
#include "devices/patterns/mesh_kernel.hpp"

namespace taskrun::mesh {

// A value for each of these dimensions at each node.
Port port_of(std::string name, Access access, std::vector<std::string> dimensions,
             std::string description, std::string unit = "");
// The same, which is read so many rings away.
Port reaching(Port port, int rings = 1);
Port whole(Port port);
// One that has no nodes.
Port small_port(std::string name, Access access, std::vector<std::string> dimensions,
                std::string description, std::string unit = "");

struct Declaration {
  std::string name;
  std::string description;
  Layout layout;
  double flops = 0;                     // for each cell of each copy
  std::vector<Parameter> parameters{};  // after those of the mesh; they are the constants' `own`
  MakeTable table = nullptr;
};

// Without implementations.
Codelet codelet_of(const Declaration& declaration);

// Gives the circuit its tables, after the first, and its costs.
template <class Real>
void finish_circuit(Circuit& circuit, Table first, const Declaration& declaration,
                    const Call& call);

template <class Body, class Real>
Runner<Real> runner_of(Device& device) {
  return TASKRUN_CHOOSE_RUNNER(device, sweep, Body, Real);
}

// `source` has the body.
template <class Body>
void add_body(Catalog& catalog, const std::string& source, Declaration given) {
  const auto declaration = std::make_shared<const Declaration>(std::move(given));
  const auto prepare = [declaration](const KernelSetup& setup) {
    return with_real(setup.call.precision, [&]<class Real>(Real) -> std::unique_ptr<Kernel> {
      return std::make_unique<MeshKernel<Real>>(setup, declaration->layout, declaration->table,
                                                runner_of<Body, Real>(setup.device),
                                                std::is_base_of_v<OnTotals, Body>);
    });
  };
  const auto describe = [declaration, source]<class Real>(Real, const CircuitCall& call) {
    using Pattern = chip::Mesh<Body, Real>;
    const Sweep<Real> sweep = declaration->layout.template sweep_for<Real>(call);
    typename Pattern::Table table{sweep.constants, sweep.sizes, {}, {}};
    for (int port = 0; port < Body::ports; ++port) {
      table.strides[port] = sweep.ports[port].stride;
      table.copy_strides[port] = sweep.ports[port].copy_stride;
    }
    Circuit circuit = circuit_over_reals<Pattern, Real, Body::ports, typename Pattern::Table, Links,
                                         Shape<Real>, Real>(source, call);
    finish_circuit<Real>(circuit, table_of(table), *declaration, call);
    return circuit;
  };
  Codelet codelet = codelet_of(*declaration);
  codelet.implementations = on_cpu_and_cuda(prepare) + on_fpga(describe);
  add(catalog, std::move(codelet));
}

}  // namespace taskrun::mesh
