// Three kernels, between which only the upwind step and the corrective flux go through memory. A
// large mesh goes in bands, so that those stay small.
#include "codelets/mpdata/declarations.hpp"
#include "codelets/mpdata/flow.hpp"
#include "codelets/mpdata/pairs.hpp"

namespace taskrun::mpdata {
namespace {

// What a band needs in memory.
struct Band {
  explicit Band(const Call& call) {
    constexpr std::int64_t enough_cells = 36 << 20;  // for a launch to be long against its tail
    constexpr int deepest = 5;                       // rings that it reads
    const Extent tracers = call.extents[psi];
    const int rim = mesh::nodes_within(mesh::grid_of(call), deepest);
    own_nodes = std::min(std::max<std::int64_t>(enough_cells / tracers.rows, rim), tracers.points);
    nodes = std::min(own_nodes + std::int64_t{2} * rim, tracers.points);
    for (const Array array : {star, flux}) strides[array] = slices[array] * tracers.rows;
    if (call.extents[given_flow].points != tracers.points)
      strides[flow] = std::int64_t{slices[flow]} * mesh::levels_of(call);
    bytes = nodes * (strides[flow] + strides[star] + strides[flux]) *
            element_bytes(ElementType::real, call.precision);
  }

  std::int64_t own_nodes, nodes;  // at most
  std::array<std::int64_t, arrays> strides{};
  std::int64_t bytes;
};

}  // namespace

double gpu_step_bytes(const Call& call) {
  constexpr std::int64_t seats_of_a_node = 2;
  return static_cast<double>(Band(call).bytes + call.extents[psi].points * seats_of_a_node *
                                                    std::int64_t{sizeof(mesh::Seat)});
}

#ifdef TASKRUN_CUDA
namespace {

template <class Real>
class GpuStep : public Kernel {
 public:
  GpuStep(const KernelSetup& setup, const mesh::Layout& layout, Scheme scheme)
      : scheme_(scheme),
        band_(setup.call),
        mesh_(mesh::ResidentMesh<Real>::on(setup.device, mesh::grid_of(setup.call))),
        tables_(setup.device),
        sweep_(layout.sweep_for<Real>(setup.call)),
        room_(setup.device.shared("MPDATA's band " + std::to_string(band_.bytes),
                                  [&] { return setup.device.allocate(band_.bytes); })) {
    mesh_->show_to(sweep_);
    if (scheme.makes_flow)
      sweep_.table = tables_.add(mesh::table_for<Real>(flow_table, mesh_->dual(), setup.call));
    strips_ = mesh::ResidentStrips::on(
        setup.device, mesh::grid_of(setup.call),
        {static_cast<int>(band_.own_nodes), sweep_.sizes.levels, sweep_.sizes.copies});
  }

  void run(void* const* data, BlockRange nodes, Stream stream) const override {
    const std::int64_t bands = divide_up(nodes.size(), band_.own_nodes);
    const auto cut = [&](std::int64_t band) { return nodes.first + nodes.size() * band / bands; };
    for (std::int64_t band = 0; band < bands; ++band)
      run_band(data, {cut(band), cut(band + 1)}, stream);
  }

 private:
  void run_band(void* const* data, BlockRange nodes, Stream stream) const {
    const BlockRange corrected = mesh_->dual().widened(nodes, scheme_.is_limited ? 2 : 1);
    const BlockRange flowing = mesh_->dual().widened(corrected, 3);
    const Views<Real> views = views_from(data, flowing.first);
    if (scheme_.makes_flow) sweep(Wired<CaseFlow, given_flow, flow>(), views, flowing, stream);
    sweep(Wired<Upwind, psi, flow, mass, star>(), views, mesh_->dual().widened(corrected, 2),
          stream);
    if (scheme_.gauge == Gauge::infinite)
      walk<Correcting>(views, corrected, stream);
    else
      walk<StandardCorrecting>(views, corrected, stream);
    if (scheme_.is_limited)
      walk<Limiting>(views, nodes, stream);
    else
      sweep(Wired<Update, star, flux, mass, next>(), views, nodes, stream);
  }

  [[nodiscard]] Views<Real> views_from(void* const* data, std::int64_t first_node) const {
    Views<Real> views{};
    for (int port = 0; port < flow; ++port) {
      views[port] = sweep_.ports[port];
      views[port].data = static_cast<Real*>(data[port]);
    }
    views[flow] = views[given_flow];
    auto* room = reinterpret_cast<Real*>(room_.get());
    for (const Array array : {flow, star, flux}) {
      const auto stride = static_cast<int>(band_.strides[array]);
      if (stride == 0) continue;
      const int copy_stride = array == flow ? 0 : stride / sweep_.sizes.copies;
      views[array] = {room - first_node * stride, stride, copy_stride, sweep_.sizes.levels, 0, 0};
      room += band_.nodes * stride;
    }
    return views;
  }

  template <class Stage>
  [[nodiscard]] mesh::Sweep<Real> sweep_of(const Views<Real>& views) const {
    mesh::Sweep<Real> own = sweep_;
    for (int port = 0; port < Stage::Body::ports; ++port)
      own.ports[port] = views[Stage::array_at(port)];
    if (Stage::array_at(Stage::Body::ports - 1) == flow) own.sizes.copies = 1;
    return own;
  }

  template <class Stage>
  void sweep(Stage, const Views<Real>& views, BlockRange nodes, Stream stream) const {
    mesh::sweep_on_cuda<typename Stage::Body>(sweep_of<Stage>(views), mesh_->piece_of(nodes),
                                              stream);
  }

  template <class Pair>
  void walk(const Views<Real>& views, BlockRange nodes, Stream stream) const {
    mesh::walk_on_cuda<Pair>(strips_->walk_over(nodes, sweep_of<typename Pair::First>(views),
                                                sweep_of<typename Pair::Second>(views)),
                             stream);
  }

  Scheme scheme_;
  Band band_;
  std::shared_ptr<const mesh::ResidentMesh<Real>> mesh_;
  Tables tables_;
  mesh::Sweep<Real> sweep_;
  Memory room_;
  std::shared_ptr<const mesh::ResidentStrips> strips_;
};

}  // namespace

std::unique_ptr<Kernel> step_on_gpu(const KernelSetup& setup, const mesh::Layout& layout,
                                    Scheme scheme) {
  return with_real(setup.call.precision, [&]<class Real>(Real) -> std::unique_ptr<Kernel> {
    return std::make_unique<GpuStep<Real>>(setup, layout, scheme);
  });
}
#endif

}  // namespace taskrun::mpdata
