#include <fmt/format.h>

#include "codelets/gcr/hierarchy.hpp"
#include "codelets/mesh/declarations.hpp"
#include "graphs/error.hpp"

namespace taskrun::gcr {
namespace {

// For each node: of a stage that has a matrix, and of all matrices.
constexpr double entries_in_a_stage = 20, entries_stored = 90;

int modes_of(const Call& call) { return static_cast<int>(call.extents.front().rows); }

// The stages' own parameters are the first few of the depth and the step, or else `beside_line`.
Hierarchy::Program program_of(const Hierarchy& hierarchy, Stage stage, const Call& call) {
  const std::span<const double> own = call.arguments.subspan(mesh::own_arguments);
  const auto number = [&](size_t index) {
    return stage != Stage::store && index < own.size() ? static_cast<int>(own[index]) : 0;
  };
  Hierarchy::Program program = hierarchy.programs.at({stage, number(0), number(1)});
  if (stage == Stage::store) program.operations.front().weight = -own[0];
  if (program.reach > mesh::nodes_within(mesh::grid_of(call), rings_of(stage, number(0))))
    throw RunError("the multigrid's aggregates on {} reach past their halos",
                   mesh::grid_of(call).name());
  return program;
}

template <class Real>
std::vector<Real> rounded(const std::vector<double>& values) {
  return {values.begin(), values.end()};
}

std::string name_of_hierarchy(const Call& call) {
  return fmt::format("multigrid {} {}", fmt::join(call.arguments.first(mesh::own_arguments), " "),
                     modes_of(call));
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
class StageKernel : public Kernel {
 public:
  StageKernel(const KernelSetup& setup, Stage stage)
      : device_(setup.device),
        hierarchy_(device_.shared(
            fmt::format("{} {}", name_of_hierarchy(setup.call), sizeof(Real)),
            [&] { return std::make_shared<ResidentHierarchy<Real>>(device_, setup.call); })),
        program_(program_of(hierarchy_->host, stage, setup.call)),
        is_whole_(stage == Stage::coarse),
        run_(TASKRUN_CHOOSE_RUNNER(device_, operate, Real)) {}

  void run(void* const* data, BlockRange nodes, Stream stream) const override {
    Cycle<Real> cycle = hierarchy_->cycle;
    for (const Operation& operation : program_.operations) {
      cycle.aim(operation, data);
      if (is_whole_)
        run_whole(cycle, operation, stream);
      else if (const BlockRange rows = rows_at(nodes); rows.size() > 0)
        run_(cycle, operation, rows, entries_of(operation), stream);
    }
  }

 private:
  [[nodiscard]] BlockRange rows_at(BlockRange nodes) const {
    const std::vector<int>* const rows = program_.first_rows.get();
    return rows == nullptr ? nodes : BlockRange{(*rows)[nodes.first], (*rows)[nodes.end]};
  }

  // The mean of a row.
  [[nodiscard]] int entries_of(const Operation& operation) const {
    if (operation.matrix == Operation::none) return 1;
    const std::int64_t* const starts = &hierarchy_->host.starts[operation.matrix];
    return static_cast<int>((starts[operation.rows] - starts[0]) / operation.rows);
  }

  void run_whole(const Cycle<Real>& cycle, const Operation& operation, Stream stream) const {
    constexpr std::int64_t terms_in_a_piece = 40000;
    const int entries = entries_of(operation);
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
  Hierarchy::Program program_;
  bool is_whole_;
  void (*run_)(const Cycle<Real>&, const Operation&, BlockRange, int, Stream);
};

double entries_of(Stage stage) {
  return stage == Stage::load || stage == Stage::first_smoothing || stage == Stage::store
             ? 1
             : entries_in_a_stage;
}

template <class Real, size_t ports, bool is_whole>
Circuit circuit_of(Stage stage, const CircuitCall& call) {
  Circuit circuit =
      circuit_over_reals<CycleOnChip<Real, is_whole>, Real, ports, CycleSizes, Operation,
                         std::int64_t, int, Real, Real>("codelets/gcr/cycle.hpp", call);
  circuit.tables = [stage, kept = mesh::KeptCall(call)](Device&) {
    const Call call = kept.call();
    const Hierarchy hierarchy(call, modes_of(call));
    const std::vector<Operation> operations = program_of(hierarchy, stage, call).operations;
    return std::vector<Table>{
        table_of(CycleSizes{modes_of(call), static_cast<int>(operations.size())}),
        table_of(operations),
        table_of(hierarchy.starts),
        table_of(hierarchy.columns),
        table_of(rounded<Real>(hierarchy.entries)),
        table_of(rounded<Real>(hierarchy.numbers))};
  };
  circuit.cycles = entries_of(stage) * circuit.points * modes_of(call);
  circuit.operations = 2 * circuit.cycles;
  circuit.port_bytes[0] = circuit.cycles * sizeof(Real);
  circuit.table_bytes = circuit.cycles * (sizeof(Real) + sizeof(int));
  return circuit;
}

double entry_bytes(const Call& call) {
  return static_cast<double>(call.extents.front().points *
                             (element_bytes(ElementType::real, call.precision) + 4));
}

std::string check_modes(const Call& call) {
  return modes_of(call) <= mesh::levels_of(call) ? "" : "there are more modes than levels";
}

template <Stage stage, size_t count>
void add_stage(Catalog& catalog, const char* name, const char* description,
               const Port (&ports)[count], const std::vector<Parameter>& parameters = {}) {
  Codelet codelet = mesh::codelet_of(
      {name, description, {{ports, ports + count}, "", check_modes}, 0, parameters});
  codelet.cost = [](const Call& call, Cost& cost) {
    cost.parallelism = static_cast<double>(call.extents.front().points * modes_of(call));
    cost.flops = 2 * entries_of(stage) * cost.parallelism;
    cost.bytes += entries_of(stage) * entry_bytes(call);
  };
  codelet.implementations =
      on_cpu_and_cuda([](const KernelSetup& setup) {
        return with_real(setup.call.precision, [&]<class Real>(Real) -> std::unique_ptr<Kernel> {
          return std::make_unique<StageKernel<Real>>(setup, stage);
        });
      }) +
      on_fpga([]<class Real>(Real, const CircuitCall& call) {
        return circuit_of<Real, count, stage == Stage::coarse>(stage, call);
      });
  if (ports[0].reach == Reach::halo)
    codelet.halo_points = [](const Call& call, int has_halo) {
      return mesh::nodes_within(
          mesh::grid_of(call),
          has_halo * rings_of(stage, static_cast<int>(call.arguments[mesh::own_arguments])));
    };
  codelet.takes_fields = stage == Stage::coarse;
  codelet.gpu_table_bytes = [](const Call& call) { return entries_stored * entry_bytes(call); };
  add(catalog, std::move(codelet));
}

}  // namespace

void add_multigrid(Catalog& catalog) {
  using enum Access;
  using mesh::whole;
  const auto by_mode = [](const char* name, Access access, const char* description = "") {
    return mesh::port_of(name, access, {"mode"}, description);
  };
  const Port x = mesh::reaching(by_mode("x", read));
  const Port b = by_mode("b", read, "the right-hand side");
  const Port y = by_mode("y", write);
  Port work = whole(mesh::port_of("work", write, {"work", "mode"}, ""));
  work.is_scratch = true;
  const Parameter depth{
      "depth", {}, "of the finer level, from 0", ValueType::integer, {0, divided_levels - 1}};

  add_stage<Stage::load>(catalog, "gcr-cycle-start", "the horizontal problem of each vertical mode",
                         {by_mode("amplitudes", read, "of the residual"),
                          by_mode("column_density", read, "the density, summed over the levels"),
                          mesh::terrain_port(read), y});
  add_stage<Stage::first_smoothing>(catalog, "gcr-first-smoothing", "a Jacobi step from 0", {b, y},
                                    {depth});
  add_stage<Stage::smoothing>(
      catalog, "gcr-smoothing", "a Jacobi step from x", {x, b, y},
      {depth, {"step", {}, "from 0", ValueType::integer, {0, smoothing_steps - 1}}});
  add_stage<Stage::defect>(catalog, "gcr-defect", "what x leaves of b", {x, b, y}, {depth});
  add_stage<Stage::restriction>(catalog, "gcr-restriction", "x on the next coarser level", {x, y},
                                {depth});
  add_stage<Stage::coarse>(catalog, "gcr-coarse-cycle", "a V-cycle from the third level down",
                           {whole(b), work, whole(y)});
  add_stage<Stage::prolongation>(catalog, "gcr-prolongation", "adds x of the next coarser level",
                                 {x, by_mode("y", read_write)}, {depth});
  add_stage<Stage::store>(
      catalog, "gcr-cycle-end", "the amplitudes of the solution x",
      {by_mode("x", read), b, by_mode("correction", write)},
      {{"beside_line", 0.0, "leave out the part that the line preconditioner gives",
        ValueType::boolean}});
}

}  // namespace taskrun::gcr
