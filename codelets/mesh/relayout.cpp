#include "codelets/mesh/relayout.hpp"

#include <fmt/core.h>

#include "codelets/mesh/declarations.hpp"

namespace taskrun::mesh {
namespace {

constexpr bool has_fields(Way way) {
  return way == Way::fields_to_nodes || way == Way::nodes_to_fields;
}

double first_row_of(const Call& call) {
  return call.arguments.empty() ? 0 : call.arguments[0] * call.arguments[1];
}

// The ports are the other array and the nodes' array. A block's width is left to the caller.
Crossing crossing_of(Way way, const Call& call) {
  const auto nodes = static_cast<int>(call.extents[1].points);
  const auto node_rows = static_cast<int>(call.extents[1].rows);
  if (has_fields(way)) return {nodes, node_rows, node_rows, 0, nodes};
  return {nodes, static_cast<int>(call.extents[0].rows), node_rows,
          static_cast<int>(first_row_of(call)), 0};
}

std::string fault_of(Way way, const Call& call) {
  const Extent other = call.extents[0];
  const Extent own = call.extents[1];
  if (own.points > std::numeric_limits<int>::max() / 2 || own.rows > 1 << 24)
    return "the arrays are too large for a mesh";
  if (has_fields(way))
    return other.rows == own.points && other.points == own.rows
               ? ""
               : fmt::format("{} fields of {} points do not suit {} nodes with {} levels",
                             other.points, other.rows, own.points, own.rows);
  const double end = first_row_of(call) + static_cast<double>(other.rows);
  return other.points == own.points &&
                 (call.arguments.empty() ? other.rows == own.rows
                                         : end <= static_cast<double>(own.rows))
             ? ""
             : fmt::format(
                   "{} columns would need {} values at as many nodes, but there are {} at {}",
                   other.points, end, own.rows, own.points);
}

template <class Real>
class RelayoutKernel : public Kernel {
 public:
  RelayoutKernel(Way way, const KernelSetup& setup)
      : way_(way), crossing_(crossing_of(way, setup.call)), kind_(setup.device.info().kind) {
    if (!has_fields(way)) crossing_.width = static_cast<int>(setup.layouts[0].width);
  }

  void run(void* const* data, BlockRange blocks, [[maybe_unused]] Stream stream) const override {
    const auto relayout = Relayout<Real>::of(way_, crossing_, static_cast<Real*>(data[0]),
                                             static_cast<Real*>(data[1]), blocks.first, blocks.end);
#ifdef TASKRUN_CUDA
    if (kind_ == DeviceKind::cuda) return relayout_on_cuda(relayout, stream);
#endif
    relayout.move_all();
  }

 private:
  Way way_;
  Crossing crossing_;
  [[maybe_unused]] DeviceKind kind_;
};

Port aligned(Port port) {
  port.is_aligned = true;
  return whole(std::move(port));
}

template <Way way>
void add_way(Catalog& catalog, const std::string& name, const std::string& description,
             const std::vector<Port>& ports) {
  const auto prepare = [](const KernelSetup& setup) {
    return with_real(setup.call.precision, [&]<class Real>(Real) -> std::unique_ptr<Kernel> {
      return std::make_unique<RelayoutKernel<Real>>(way, setup);
    });
  };
  const auto describe = []<class Real>(Real, const CircuitCall& call) {
    Circuit circuit = circuit_over_reals<RelayoutOnChip<Real, way>, Real, 2, Crossing>(
        "codelets/mesh/relayout.hpp", call);
    circuit.tables = [table = table_of(crossing_of(way, call))](Device&) {
      return std::vector<Table>{table};
    };
    circuit.port_bytes[1] = circuit.port_bytes[0];
    circuit.cycles = circuit.port_bytes[0] / sizeof(Real);
    return circuit;
  };
  std::vector<Parameter> parameters;
  if (ports.back().name == "psi")
    parameters = {{"first_tracer",
                   0.0,
                   "that the columns' rows belong to, from 0",
                   ValueType::integer,
                   {.min = 0}},
                  {"levels", {}, "of a tracer", ValueType::integer, {.min = 1}}};
  add(catalog,
      {.name = name,
       .description = description,
       .ports = ports,
       .parameters = parameters,
       .cost =
           [](const Call& call, Cost& cost) {
             cost.parallelism = static_cast<double>(call.extents[0].rows * call.extents[0].points);
             cost.bytes = cost.parallelism * 2 *
                          static_cast<double>(element_bytes(ElementType::real, call.precision));
           },
       .validate = std::bind_front(fault_of, way),
       .implementations = on_cpu_and_cuda(prepare) + on_fpga(describe),
       .takes_nodes = true,
       .transposes = has_fields(way)});
}

}  // namespace

void add_relayouts(Catalog& catalog) {
  const auto columns = [](Access access) {
    return Port{.name = "columns",
                .access = access,
                .description = "any rows of columns",
                .any_shape = true};
  };
  const auto fields = [](Access access) {
    return Port{"fields", access, {{"point", "field"}}, "", "a field for each level"};
  };
  const auto psi = [](Access access) {
    return port_of("psi", access, {"tracer", "level"}, "tracers");
  };
  const auto nodes = [](Access access) { return port_of("nodes", access, {"level"}, ""); };
  add_way<Way::columns_to_nodes>(catalog, "columns-to-tracers",
                                 "copies columns into some tracers of a mesh",
                                 {aligned(columns(Access::read)), psi(Access::read_write)});
  add_way<Way::nodes_to_columns>(catalog, "tracers-to-columns",
                                 "copies some tracers of a mesh into columns",
                                 {columns(Access::write), aligned(psi(Access::read))});
  add_way<Way::columns_to_nodes>(catalog, "columns-to-nodes",
                                 "copies columns to the levels of a mesh",
                                 {aligned(columns(Access::read)), nodes(Access::write)});
  add_way<Way::fields_to_nodes>(catalog, "fields-to-nodes",
                                "copies a grid's fields to the levels of a mesh",
                                {whole(fields(Access::read)), nodes(Access::write)});
  add_way<Way::nodes_to_fields>(catalog, "nodes-to-fields",
                                "copies the levels of a mesh to a grid's fields",
                                {fields(Access::write), whole(nodes(Access::read))});
}

}  // namespace taskrun::mesh
