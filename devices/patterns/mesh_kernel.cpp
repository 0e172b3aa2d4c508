#include "devices/patterns/mesh_kernel.hpp"

#include <fmt/core.h>

namespace taskrun::mesh {
namespace {

bool has(const Port& port, std::string_view dimension) {
  return std::ranges::count(port.dimensions.value(), dimension) > 0;
}

// Of one copy at one node, or 0 if only the graph knows.
std::int64_t values_of(const Port& port, const Layout& layout, int levels) {
  const std::vector<FixedSize> fixed = fixed_sizes();
  std::int64_t values = 1;
  for (const std::string& dimension : port.dimensions.value()) {
    const auto found = std::ranges::find(fixed, dimension, &FixedSize::dimension);
    values *= dimension == "level"                                ? levels
              : dimension == "half_level"                         ? levels + 1
              : found != fixed.end()                              ? found->plus
              : dimension == "node" || dimension == layout.copies ? 1
                                                                  : 0;
  }
  return values;
}

}  // namespace

std::vector<FixedSize> fixed_sizes() {
  return {{"face", "", own_faces},
          {"component", "", 3},
          {"metric", "", 4},
          {"two", "", 2},
          {"work", "", 3}};
}

double resident_bytes(const Call& call) {
  const double shape =
      call.precision == Precision::float64 ? sizeof(Shape<double>) : sizeof(Shape<float>);
  return static_cast<double>(grid_of(call).points()) * (2 * sizeof(Links) + shape);
}

template <class Real>
std::shared_ptr<const ResidentMesh<Real>> ResidentMesh<Real>::on(Device& device, Grid grid) {
  return device.shared(fmt::format("mesh {} {}", grid.name(), sizeof(Real)),
                       [&] { return std::make_shared<ResidentMesh>(device, grid); });
}

template <class Real>
ResidentMesh<Real>::ResidentMesh(Device& device, Grid grid)
    : dual_(MedianDual::of(grid)), tables_(device), links_(dual_->links().data()) {
  const bool is_gpu = device.info().kind == DeviceKind::cuda;
  if (is_gpu) {
    links_ = tables_.add(dual_->links());
    patches_ = tables_.add(dual_->links_in_patches());
  }
  if constexpr (std::is_same_v<Real, double>)
    shapes_ = is_gpu ? tables_.add(dual_->shapes()) : dual_->shapes().data();
  else
    shapes_ = tables_.add(dual_->template rounded_shapes<Real>());
}

template <class Real>
void ResidentMesh<Real>::show_to(Sweep<Real>& sweep) const {
  sweep.links = links_;
  sweep.shapes = shapes_;
}

template <class Real>
Piece ResidentMesh<Real>::piece_of(BlockRange nodes) const {
  if (patches_ == nullptr) return {nodes};
  constexpr std::int64_t band = MedianDual::rings_in_a_band;
  return {nodes, patches_,
          dual_->nodes_of({dual_->ring_of(nodes.first) / band * band,
                           (dual_->ring_of(nodes.end - 1) / band + 1) * band})};
}

int Layout::copies_in(const Call& call) const {
  for (size_t index = 0; index < ports.size(); ++index)
    if (has(ports[index], copies) && has(ports[index], "node"))
      return static_cast<int>(call.extents[index].rows /
                              values_of(ports[index], *this, levels_of(call)));
  return 1;
}

std::string Layout::fault_of(const Call& call) const {
  const Grid grid = grid_of(call);
  if (std::string fault = mesh::fault_of(grid); !fault.empty()) return fault;
  const std::int64_t most_values = INT32_MAX / nodes_within(grid, 2);  // offsets have 32 bits
  for (size_t index = 0; index < ports.size(); ++index) {
    const Port& port = ports[index];
    if (!has(port, "node")) continue;
    const Extent extent = call.extents[index];
    if (extent.points != grid.points())
      return fmt::format("port '{}' has {} nodes, but {} has {}", port.name, extent.points,
                         grid.name(), grid.points());
    const std::int64_t values =
        values_of(port, *this, levels_of(call)) * (has(port, copies) ? copies_in(call) : 1);
    if (extent.rows > most_values || (values > 0 && extent.rows != values))
      return fmt::format("port '{}' has {} values at a node, which does not suit levels={}",
                         port.name, extent.rows, levels_of(call));
  }
  return check != nullptr ? check(call) : "";
}

template <class Real>
Sweep<Real> Layout::sweep_for(const Call& call) const {
  const auto real = [](double value) { return static_cast<Real>(value); };
  const std::span<const double> arguments = call.arguments;
  Sweep<Real> sweep{};
  const double radius = arguments[radius_argument];
  const double height = arguments[height_argument];
  sweep.constants = {real(radius),
                     real(1 / radius),
                     real(1 / (radius * radius)),
                     real(1 / dz_of(call)),
                     real(1 / height),
                     real(dz_of(call) / height),
                     {}};
  std::ranges::transform(arguments.subspan(own_arguments), sweep.constants.own, real);
  sweep.sizes = {static_cast<int>(grid_of(call).points()), levels_of(call), copies_in(call)};
  for (size_t index = 0; index < ports.size(); ++index) {
    const int stride = has(ports[index], "node") ? static_cast<int>(call.extents[index].rows) : 0;
    sweep.ports[index] = {nullptr,
                          stride,
                          has(ports[index], copies) ? stride / sweep.sizes.copies : 0,
                          sweep.sizes.levels,
                          0,
                          0};
  }
  return sweep;
}

template <class Real>
MeshKernel<Real>::MeshKernel(const KernelSetup& setup, const Layout& layout, MakeTable make_table,
                             Runner<Real> run, bool takes_totals)
    : mesh_(ResidentMesh<Real>::on(setup.device, grid_of(setup.call))),
      tables_(setup.device),
      sweep_(layout.sweep_for<Real>(setup.call)),
      ports_(layout.ports.size()),
      run_(run) {
  mesh_->show_to(sweep_);
  if (make_table != nullptr)
    sweep_.table = tables_.add(table_for<Real>(make_table, mesh_->dual(), setup.call));
  if (takes_totals && setup.device.info().kind == DeviceKind::cuda)
    chunks_ = const_cast<double*>(tables_.add(std::vector<double>(
        1 + divide_up(sweep_.sizes.nodes, nodes_in_a_chunk) * sweep_.ports[0].stride)));
}

template <class Real>
void MeshKernel<Real>::run(void* const* data, BlockRange nodes, Stream stream) const {
  Sweep<Real> sweep = sweep_;
  for (size_t port = 0; port < ports_; ++port)
    sweep.ports[port].data = static_cast<Real*>(data[port]);
  Piece piece = mesh_->piece_of(nodes);
  piece.chunks = chunks_;
  run_(sweep, piece, stream);
}

template class ResidentMesh<float>;
template class ResidentMesh<double>;
template class MeshKernel<float>;
template class MeshKernel<double>;
template Sweep<float> Layout::sweep_for(const Call&) const;
template Sweep<double> Layout::sweep_for(const Call&) const;

}  // namespace taskrun::mesh
