#include <fmt/format.h>

#include "codelets/gcr/hierarchy.hpp"
#include "codelets/mesh/declarations.hpp"

namespace taskrun::gcr {
namespace {

// For each node, over all operations.
constexpr double entries_in_a_cycle = 300, entries_stored = 90;

int modes_of(const Call& call) { return static_cast<int>(call.extents.front().rows); }

std::vector<Operation> operations_of(const Hierarchy& hierarchy, double is_beside_line) {
  std::vector<Operation> operations = hierarchy.operations;
  operations.back().weight = -is_beside_line;
  return operations;
}

template <class Real>
std::vector<Real> rounded(const std::vector<double>& values) {
  return {values.begin(), values.end()};
}

template <class Real>
struct ResidentHierarchy {
  ResidentHierarchy(Device& device, const Call& call) : host(call, modes_of(call)), tables(device) {
    cycle.modes = modes_of(call);
    cycle.starts = tables.add(host.starts);
    cycle.columns = tables.add(std::move(host.columns));
    cycle.entries = tables.add(rounded<Real>(std::exchange(host.entries, {})));
    cycle.numbers = tables.add(rounded<Real>(host.numbers));
  }

  Hierarchy host;
  Tables tables;
  Cycle<Real> cycle{};
};

template <class Real>
class MultigridKernel : public Kernel {
 public:
  explicit MultigridKernel(const KernelSetup& setup)
      : device_(setup.device),
        hierarchy_(device_.shared(
            fmt::format("multigrid {} {} {}",
                        fmt::join(setup.call.arguments.first(mesh::own_arguments), " "),
                        modes_of(setup.call), sizeof(Real)),
            [&] { return std::make_shared<ResidentHierarchy<Real>>(device_, setup.call); })),
        operations_(operations_of(hierarchy_->host, setup.call.arguments.back())),
        run_(TASKRUN_CHOOSE_RUNNER(device_, operate, Real)) {}

  void run(void* const* data, BlockRange, Stream stream) const override {
    Cycle<Real> cycle = hierarchy_->cycle;
    const auto port = [data](int index) { return static_cast<Real*>(data[index]); };
    cycle.residual = port(0);
    cycle.column_density = port(1);
    cycle.terrain = port(2);
    cycle.work = port(3);
    cycle.correction = port(4);
    for (const Operation& operation : operations_) run(cycle, operation, stream);
  }

 private:
  void run(const Cycle<Real>& cycle, const Operation& operation, Stream stream) const {
    constexpr std::int64_t terms_in_a_piece = 40000;
    const std::int64_t* const starts =
        hierarchy_->host.starts.data() + std::max(operation.matrix, 0);
    const auto entries =
        static_cast<int>(operation.matrix == Operation::none
                             ? 1
                             : (starts[operation.rows] - starts[0]) / operation.rows);
    if (device_.info().kind != DeviceKind::cpu)
      return run_(cycle, operation, {0, operation.rows}, entries, stream);
    const std::int64_t pieces = std::min<std::int64_t>(
        device_.info().threads,
        divide_up(std::int64_t{operation.rows} * (entries + 4) * cycle.modes, terms_in_a_piece));
    device_.share_out(pieces, 1, [&](Device::Piece piece) {
      run_(cycle, operation,
           {operation.rows * piece.group / pieces, operation.rows * (piece.group + 1) / pieces},
           entries, stream);
    });
  }

  Device& device_;
  std::shared_ptr<const ResidentHierarchy<Real>> hierarchy_;
  std::vector<Operation> operations_;
  void (*run_)(const Cycle<Real>&, const Operation&, BlockRange, int, Stream);
};

template <class Real>
Circuit multigrid_circuit(const CircuitCall& call) {
  Circuit circuit =
      circuit_over_reals<CycleOnChip<Real>, Real, 5, CycleSizes, Operation, std::int64_t, int, Real,
                         Real>("codelets/gcr/cycle.hpp", call);
  circuit.tables = [kept = mesh::KeptCall(call)](Device&) {
    const Hierarchy hierarchy(kept.call(), modes_of(kept.call()));
    return std::vector<Table>{
        table_of(CycleSizes{modes_of(kept.call()), static_cast<int>(hierarchy.operations.size())}),
        table_of(operations_of(hierarchy, kept.call().arguments.back())),
        table_of(hierarchy.starts),
        table_of(hierarchy.columns),
        table_of(rounded<Real>(hierarchy.entries)),
        table_of(rounded<Real>(hierarchy.numbers))};
  };
  circuit.cycles = entries_in_a_cycle * circuit.points * modes_of(call);
  circuit.operations = 2 * circuit.cycles;
  circuit.port_bytes[3] = circuit.cycles * sizeof(Real);
  circuit.table_bytes = circuit.cycles * (sizeof(Real) + sizeof(int));
  return circuit;
}

double entry_bytes(const Call& call) {
  return static_cast<double>(call.extents.front().points *
                             (element_bytes(ElementType::real, call.precision) + 4));
}

}  // namespace

void add_multigrid(Catalog& catalog) {
  using mesh::port_of;
  using mesh::whole;
  Port work = whole(port_of("work", Access::write, {"work", "mode"}, ""));
  work.is_scratch = true;
  Codelet codelet = mesh::codelet_of(
      {"gcr-multigrid",
       "a V-cycle for the horizontal problem of each vertical mode",
       {{whole(port_of("amplitudes", Access::read, {"mode"}, "of the residual")),
         whole(port_of("column_density", Access::read, {"mode"},
                       "the density, summed over the levels")),
         whole(mesh::terrain_port(Access::read)), work,
         whole(port_of("correction", Access::write, {"mode"}, "the amplitudes of the solution"))},
        "",
        [](const Call& call) {
          return std::string(
              modes_of(call) <= mesh::levels_of(call) ? "" : "there are more modes than levels");
        }},
       0,
       {{"beside_line", 0.0, "leave out the part that the line preconditioner gives",
         ValueType::boolean}}});
  codelet.cost = [](const Call& call, Cost& cost) {
    cost.parallelism = static_cast<double>(call.extents.front().points * modes_of(call));
    cost.flops = 2 * entries_in_a_cycle * cost.parallelism;
    cost.bytes = 4 * cost.bytes + entries_in_a_cycle * entry_bytes(call);
  };
  codelet.implementations =
      on_cpu_and_cuda<MultigridKernel>() + on_fpga([]<class Real>(Real, const CircuitCall& call) {
        return multigrid_circuit<Real>(call);
      });
  codelet.takes_fields = true;
  codelet.gpu_table_bytes = [](const Call& call) { return entries_stored * entry_bytes(call); };
  add(catalog, std::move(codelet));
}

}  // namespace taskrun::gcr
