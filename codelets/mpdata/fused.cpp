// A whole step in one sweep from north to south. Each stage follows a ring behind the one before, and
// what passes between them lives in rolling windows of a few rings. A run of nodes computes a rim
// around itself as well, so it needs nothing from other threads or devices but the step's inputs.
#include <bit>
#include <numeric>

#include "codelets/mpdata/bodies.hpp"
#include "codelets/mpdata/declarations.hpp"

namespace taskrun::mpdata {
namespace {

// The first four are the codelet's ports.
enum Array { psi, flow, mass, next, star, centred, mean, flux, shares, arrays };
constexpr std::array<int, arrays> slices{1, own_faces, 1, 1, 1, 1, 1, own_faces, 2};

struct Scheme {
  Gauge gauge;
  bool is_limited;

  // The most stages that any device has, and so the rings that it reads.
  [[nodiscard]] int depth() const { return 4 + (gauge == Gauge::standard ? 1 : 0) + (is_limited ? 1 : 0); }
};

template <class Real>
struct Stage {
  mesh::Runner<Real> run;
  std::vector<Array> ports;  // it writes the last
};

template <class Real>
std::vector<Stage<Real>> stages_of(Scheme scheme, Device& device) {
  std::vector<Stage<Real>> stages;
  const auto add = [&]<class Body>(Body, std::vector<Array> ports) {
    stages.push_back({mesh::runner_of<Body, Real>(device), std::move(ports)});
  };
  add(Upwind(), {psi, flow, mass, star});
  if (scheme.gauge == Gauge::standard) {
    add(Centred<Gauge::standard>(), {star, flow, centred});
    add(Mean(), {star, mean});
    add(StandardCorrective(), {star, centred, mean, flow, mass, flux});
  } else {
    add(Centred<Gauge::infinite>(), {star, flow, centred});
#ifdef TASKRUN_CUDA
    if (scheme.is_limited && device.info().kind == DeviceKind::cuda) {
      stages.push_back({mesh::sweep_on_cuda<FreshLimiter, Real>, {psi, star, centred, flow, mass, shares}});
      stages.push_back({mesh::sweep_on_cuda<FreshUpdate, Real>, {star, centred, flow, shares, mass, next}});
      return stages;
    }
#endif
    add(Corrective(), {star, centred, flow, mass, flux});
  }
  if (scheme.is_limited) {
    add(Limiter(), {psi, star, flux, mass, shares});
    add(LimitedUpdate(), {star, flux, shares, mass, next});
  } else {
    add(Update(), {star, flux, mass, next});
  }
  return stages;
}

std::int64_t longest_ring(const Call& call) { return mesh::nodes_within(mesh::grid_of(call), 1) / 2; }

// A GPU takes all tracers at once, and so many rings that a launch is long against its start.
std::int64_t rings_in_a_launch(const Call& call) {
  constexpr std::int64_t enough_cells = 24 << 20;
  return divide_up(enough_cells, longest_ring(call) * call.extents[psi].rows);
}

std::int64_t nodes_in_a_window(const Call& call, std::int64_t rings) {
  return std::min<std::int64_t>(call.extents[psi].points,
                                static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(rings * longest_ring(call))));
}

// At most.
double gpu_bytes(const Call& call) {
  constexpr int deepest = 6;
  const std::int64_t values = std::reduce(slices.begin() + star, slices.end()) * call.extents[psi].rows *
                              nodes_in_a_window(call, rings_in_a_launch(call) + deepest);
  return static_cast<double>(values * element_bytes(ElementType::real, call.precision));
}

template <class Real>
class FusedStep : public Kernel {
 public:
  FusedStep(const KernelSetup& setup, const mesh::Layout& layout, Scheme scheme)
      : device_(setup.device),
        is_on_cpu_(device_.info().kind == DeviceKind::cpu),
        mesh_(mesh::ResidentMesh<Real>::on(device_, mesh::grid_of(setup.call))),
        sweep_(layout.sweep_for<Real>(setup.call)),
        tracers_(sweep_.sizes.copies),
        stages_(stages_of<Real>(scheme, device_)),
        stride_(is_on_cpu_ ? 1 : rings_in_a_launch(setup.call)) {
    mesh_->show_to(sweep_);
    if (is_on_cpu_) sweep_.sizes.copies = 1;
    make_windows(setup.call);
  }

  void run(void* const* data, BlockRange nodes, Stream stream) const override {
    if (!is_on_cpu_) return sweep(data, nodes, 0, 0, stream);
    const std::int64_t bands = bands_for(nodes);
    device_.share_out(bands, tracers_, [&](Device::Piece piece) {
      const auto cut = [&](std::int64_t band) { return nodes.first + nodes.size() * band / bands; };
      sweep(data, {cut(piece.group), cut(piece.group + 1)}, piece.index, piece.thread, stream);
    });
  }

 private:
  void make_windows(const Call& call) {
    constexpr std::int64_t gap = 40;  // so that windows do not fight for the same cache sets
    for (int writer = 0; writer + 1 < std::ssize(stages_); ++writer) {
      const Array array = stages_[writer].ports.back();
      int reader = static_cast<int>(stages_.size()) - 1;
      while (std::ranges::count(stages_[reader].ports, array) == 0) --reader;
      const std::int64_t nodes = nodes_in_a_window(call, reader - writer + 1 + stride_);
      const int values = slices[array] * sweep_.sizes.levels;
      sweep_.ports[array] = {nullptr, values * sweep_.sizes.copies, values,
                             nodes == sweep_.sizes.nodes ? -1 : static_cast<int>(nodes - 1)};
      offsets_[array] = window_values_;
      window_values_ += nodes * sweep_.ports[array].stride + gap;
    }
    const std::int64_t bytes = window_values_ * std::int64_t{sizeof(Real)} * (is_on_cpu_ ? device_.info().threads : 1);
    windows_ = device_.shared("MPDATA's windows " + std::to_string(bytes), [&] { return device_.allocate(bytes); });
  }

  [[nodiscard]] BlockRange rings_of(BlockRange nodes) const {
    return {mesh_->dual().ring_of(nodes.first), mesh_->dual().ring_of(nodes.end - 1) + 1};
  }

  // More bands keep more threads busy, but each has its rim.
  [[nodiscard]] std::int64_t bands_for(BlockRange nodes) const {
    const std::int64_t threads = device_.info().threads;
    const auto time_of = [&](std::int64_t bands) {
      return divide_up(bands * tracers_, threads) * (divide_up(rings_of(nodes).size(), bands) + std::ssize(stages_));
    };
    std::int64_t best = 1;
    for (std::int64_t bands = 2; bands <= std::min(threads, nodes.size()); ++bands)
      if (time_of(bands) < time_of(best)) best = bands;
    return best;
  }

  void sweep(void* const* data, BlockRange nodes, std::int64_t tracer, int thread, Stream stream) const {
    std::array<mesh::PortView<Real>, arrays> views{};
    for (int array = 0; array < arrays; ++array) {
      mesh::PortView<Real>& view = views[array] = sweep_.ports[array];
      view.data = array < star ? static_cast<Real*>(data[array]) + tracer * view.copy_stride
                               : reinterpret_cast<Real*>(windows_.get()) + thread * window_values_ + offsets_[array];
    }
    mesh::Sweep<Real> own = sweep_;
    const BlockRange rings = rings_of(nodes);
    const std::int64_t last = std::ssize(stages_) - 1;
    for (std::int64_t lead = rings.first - last; lead < rings.end + last; lead += stride_) {
      for (std::int64_t index = 0; index <= last; ++index) {
        const std::int64_t rim = last - index;
        BlockRange some = mesh_->dual().nodes_of({std::max(lead - index, rings.first - rim),
                                                  std::min(lead - index + stride_, rings.end + rim)});
        if (rim == 0) some = {std::max(some.first, nodes.first), std::min(some.end, nodes.end)};
        if (some.size() <= 0) continue;
        std::ranges::transform(stages_[index].ports, own.ports, [&](Array array) { return views[array]; });
        stages_[index].run(own, mesh_->piece_of(some), stream);
      }
    }
  }

  Device& device_;
  bool is_on_cpu_;
  std::shared_ptr<const mesh::ResidentMesh<Real>> mesh_;
  mesh::Sweep<Real> sweep_;  // its ports are by array
  std::int64_t tracers_;
  std::vector<Stage<Real>> stages_;
  std::int64_t stride_;  // rings that a stage takes at a time
  std::array<std::int64_t, arrays> offsets_{};
  std::int64_t window_values_ = 0;  // of one thread
  Memory windows_;
};

void add_fused_step(Catalog& catalog, const std::string& name, const std::string& description, Scheme scheme) {
  std::vector<std::string> run{"mpdata-upwind", "mpdata-centred", "mpdata-corrective"};
  if (scheme.gauge == Gauge::standard)
    run = {"mpdata-upwind", "mpdata-standard-centred", "mpdata-mean", "mpdata-standard-corrective"};
  if (scheme.is_limited) run.insert(run.end(), {"mpdata-limiter", "mpdata-limit"});
  run.emplace_back("mpdata-update");

  const auto far = [&](Port port) { return mesh::reaching(std::move(port), scheme.depth()); };
  const mesh::Layout layout{{far(tracer_port("psi", Access::read)), far(mesh::flow_port(Access::read)),
                             far(mesh::mass_port(Access::read)), tracer_port("next", Access::write)},
                            "tracer"};
  const double flops = (scheme.gauge == Gauge::standard ? 246 : 157) + (scheme.is_limited ? 116 : 0);
  Codelet codelet = mesh::codelet_of({name, description, layout, flops, {dt_parameter()}});
  codelet.implementations = on_cpu_and_cuda([layout, scheme](const KernelSetup& setup) {
    return with_real(setup.call.precision, [&]<class Real>(Real) -> std::unique_ptr<Kernel> {
      return std::make_unique<FusedStep<Real>>(setup, layout, scheme);
    });
  });
  codelet.implementations.front().cost_factor = 2;
  codelet.implementations.back().cost_factor = 4;
  codelet.replaces = std::move(run);
  codelet.takes_fields = true;
  codelet.gpu_table_bytes = gpu_bytes;
  add(catalog, std::move(codelet));
}

}  // namespace

void add_fused_steps(Catalog& catalog) {
  add_fused_step(catalog, "mpdata-step", "a whole step of MPDATA", {Gauge::infinite, true});
  add_fused_step(catalog, "mpdata-unlimited-step", "the same without the limiter", {Gauge::infinite, false});
  add_fused_step(catalog, "mpdata-standard-step", "a whole step in the standard gauge", {Gauge::standard, true});
  add_fused_step(catalog, "mpdata-standard-unlimited-step", "the same without the limiter", {Gauge::standard, false});
}

}  // namespace taskrun::mpdata
