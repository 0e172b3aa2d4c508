// One sweep from north to south. Each stage follows a ring behind the one before, and what passes
// between them lives in rolling windows of a few rings.
#include "codelets/mpdata/declarations.hpp"
#include "codelets/mpdata/flow.hpp"
#include "codelets/mpdata/step.hpp"

namespace taskrun::mpdata {
namespace {

using mesh::sweep_flat_on_cpu;
using mesh::sweep_on_cpu;

template <class Real>
struct Stage {
  std::vector<Array> ports;  // it writes the last
  mesh::Runner<Real> run;
  void (*run_flat)(const mesh::Sweep<Real>&, const mesh::FlatTables<Real>&, BlockRange) = nullptr;
};

// A flat program first copies the flow, so that its slices are apart.
template <class Real>
std::vector<Stage<Real>> program_of(Scheme scheme, bool is_flat) {
  std::vector<Stage<Real>> stages;
  const auto add = [&]<class Body>(Body, std::vector<Array> ports) {
    stages.push_back({std::move(ports), TASKRUN_CPU_RUNNER(sweep, Body, Real),
                      is_flat ? TASKRUN_CPU_RUNNER(sweep_flat, Body, Real) : nullptr});
  };
  if (scheme.makes_flow)
    stages.push_back({{given_flow, flow}, TASKRUN_CPU_RUNNER(sweep, CaseFlow, Real)});
  else if (is_flat)
    stages.push_back({{given_flow, flow}, TASKRUN_CPU_RUNNER(sweep, CopyFaces, Real)});
  const Array used = stages.empty() ? given_flow : flow;

  add(Upwind(), {psi, used, mass, star});
  if (scheme.gauge == Gauge::standard) {
    add(Centred<Gauge::standard>(), {star, used, centred});
    add(Mean(), {star, mean});
    add(StandardCorrective(), {star, centred, mean, used, mass, flux});
  } else {
    add(Centred<Gauge::infinite>(), {star, used, centred});
    add(Corrective(), {star, centred, used, mass, flux});
  }
  if (scheme.is_limited) {
    add(Limiter(), {psi, star, flux, mass, shares});
    add(LimitedUpdate(), {star, flux, shares, mass, next});
  } else {
    add(Update(), {star, flux, mass, next});
  }
  return stages;
}

std::int64_t longest_ring(const Call& call) { return mesh::longest_ring(mesh::grid_of(call)); }

std::int64_t nodes_in_a_window(const Call& call, std::int64_t rings) {
  return std::min(call.extents[psi].points, rings * longest_ring(call) + mesh::most_lanes);
}

template <class Real>
mesh::FlatTables<Real> flat_tables(const mesh::MedianDual& dual, const Call& call, Tables& tables) {
  const int levels = mesh::levels_of(call);
  const auto by_cell = [&](std::int64_t nodes, const auto& value_at) {
    std::vector<Real> values(nodes * levels + mesh::most_lanes);
    for (std::int64_t cell = 0; cell < nodes * levels; ++cell)
      values[cell] = static_cast<Real>(value_at(cell / levels, cell % levels));
    return tables.add(std::move(values));
  };
  const std::int64_t run = longest_ring(call);
  return {by_cell(dual.nodes(), [&](auto node, auto) { return dual.shapes()[node].per_area; }),
          by_cell(run, [&](auto, auto level) { return level + 1 < levels ? 1 : -1; }),
          by_cell(run, [](auto, auto level) { return level > 0 ? 1 : -1; }),
          by_cell(run, [&](auto, auto level) { return level > 0 && level + 1 < levels ? 1 : 2; })};
}

template <class Real>
class CpuStep : public Kernel {
 public:
  CpuStep(const KernelSetup& setup, const mesh::Layout& layout, Scheme scheme)
      : device_(setup.device),
        mesh_(mesh::ResidentMesh<Real>::on(device_, mesh::grid_of(setup.call))),
        tables_(device_),
        sweep_(layout.sweep_for<Real>(setup.call)),
        tracers_(sweep_.sizes.copies),
        lanes_(register_bytes(best_isa()) / std::int64_t{sizeof(Real)}),
        is_flat_(tracers_ == 1 && (sweep_.sizes.levels < 4 * lanes_ || scheme.makes_flow)),
        stages_(program_of<Real>(scheme, is_flat_)) {
    mesh_->show_to(sweep_);
    if (scheme.makes_flow)
      sweep_.table = tables_.add(mesh::table_for<Real>(flow_table, mesh_->dual(), setup.call));
    if (is_flat_) flat_ = flat_tables<Real>(mesh_->dual(), setup.call, tables_);
    sweep_.sizes.copies = 1;
    std::copy_n(sweep_.ports, flow, views_.begin());
    make_windows(setup.call);
  }

  void run(void* const* data, BlockRange nodes, Stream) const override {
    const std::int64_t bands = bands_for(nodes);
    device_.share_out(bands, tracers_, [&](Device::Piece piece) {
      const auto cut = [&](std::int64_t band) { return nodes.first + nodes.size() * band / bands; };
      sweep(data, {cut(piece.group), cut(piece.group + 1)}, piece.index, piece.thread);
    });
  }

 private:
  void make_windows(const Call& call) {
    constexpr int gap = 80;  // for reads past the ends, and so that windows meet other cache sets
    const int levels = sweep_.sizes.levels;
    const auto padded = static_cast<int>(divide_up(levels, lanes_) * lanes_);
    window_values_ = gap;
    for (int writer = 0; writer + 1 < std::ssize(stages_); ++writer) {
      const Array array = stages_[writer].ports.back();
      int reader = static_cast<int>(stages_.size()) - 1;
      while (std::ranges::count(stages_[reader].ports, array) == 0) --reader;
      const auto nodes = static_cast<int>(nodes_in_a_window(call, reader - writer + 2));
      const int window = nodes == sweep_.sizes.nodes ? 0 : nodes;
      const int values = slices[array] * padded;
      views_[array] =
          is_flat_ ? mesh::PortView<Real>{nullptr, levels, 0, nodes * levels + gap, 0, window}
                   : mesh::PortView<Real>{nullptr, values, 0, padded, 0, window};
      offsets_[array] = window_values_;
      window_values_ += std::int64_t{nodes} * values + std::int64_t{gap} * slices[array];
    }
    const std::int64_t bytes = window_values_ * std::int64_t{sizeof(Real)} * device_.info().threads;
    windows_ = device_.shared("MPDATA's windows " + std::to_string(bytes),
                              [&] { return device_.allocate(bytes); });
  }

  // More bands keep more threads busy, but each has its rim.
  [[nodiscard]] std::int64_t bands_for(BlockRange nodes) const {
    const std::int64_t threads = device_.info().threads;
    const auto time_of = [&](std::int64_t bands) {
      return divide_up(bands * tracers_, threads) *
             (divide_up(mesh_->dual().rings_of(nodes).size(), bands) + std::ssize(stages_));
    };
    std::int64_t best = 1;
    for (std::int64_t bands = 2; bands <= std::min(threads, nodes.size()); ++bands)
      if (time_of(bands) < time_of(best)) best = bands;
    return best;
  }

  void sweep(void* const* data, BlockRange nodes, std::int64_t tracer, int thread) const {
    Views<Real> views = views_;
    for (int array = 0; array < arrays; ++array)
      views[array].data =
          array < flow
              ? static_cast<Real*>(data[array]) + tracer * views[array].copy_stride
              : reinterpret_cast<Real*>(windows_.get()) + thread * window_values_ + offsets_[array];
    const BlockRange rings = mesh_->dual().rings_of(nodes);
    const std::int64_t last = std::ssize(stages_) - 1;
    for (std::int64_t lead = rings.first - last; lead < rings.end + last; ++lead) {
      for (std::int64_t index = 0; index <= last; ++index) {
        const std::int64_t rim = last - index;
        BlockRange some = mesh_->dual().nodes_of({std::max(lead - index, rings.first - rim),
                                                  std::min(lead - index + 1, rings.end + rim)});
        if (rim == 0) some = {std::max(some.first, nodes.first), std::min(some.end, nodes.end)};
        if (some.size() > 0) run_stage(stages_[index], views, some, lookahead(views, lead, rim));
      }
    }
  }

  void run_stage(const Stage<Real>& stage, const Views<Real>& views, BlockRange nodes,
                 mesh::Lookahead ahead) const {
    mesh::Sweep<Real> own = sweep_;
    const int ring = mesh_->dual().ring_of(nodes.first);
    const std::int64_t first_read = mesh_->dual().nodes_of({ring - 1, ring}).first;
    std::ranges::transform(stage.ports, own.ports,
                           [&](Array array) { return turned(views[array], first_read); });
    if (stage.run_flat != nullptr && nodes.first >= mesh::nodes_in_two_rings &&
        nodes.end <= own.sizes.nodes - mesh::nodes_in_two_rings)
      return stage.run_flat(own, flat_, nodes);
    mesh::Piece piece = mesh_->piece_of(nodes);
    piece.ahead = ahead;
    stage.run(own, piece, nullptr);
  }

  [[nodiscard]] static mesh::PortView<Real> turned(mesh::PortView<Real> view,
                                                   std::int64_t first_read) {
    if (view.window == 0) return view;
    const std::int64_t lap = first_read / view.window;
    view.data -= lap * view.window * view.stride;
    view.turn = static_cast<int>(lap + 1) * view.window;
    return view;
  }

  // The stages share out the fetching of what the next lead will be the first to touch, so that
  // memory works while they compute. Each has a step for each register of its own ring.
  [[nodiscard]] mesh::Lookahead lookahead(const Views<Real>& views, std::int64_t lead,
                                          std::int64_t turn) const {
    struct Share {
      Array array;
      std::int64_t ring;
      int half;  // of the ring, or -1
    };
    const std::int64_t leading = stages_.front().ports.back() == flow ? lead - 1 : lead;
    const std::array<Share, 5> all{{{psi, leading + 2, -1},
                                    {given_flow, lead + 2, 0},
                                    {given_flow, lead + 2, 1},
                                    {mass, leading + 1, -1},
                                    {next, lead + 2 - std::ssize(stages_), -1}}};
    if (tracers_ > 1 || turn >= std::ssize(all)) return {};
    const auto [array, ring, half] = all[turn];
    const BlockRange nodes = mesh_->dual().nodes_of({ring, ring + 1});
    const std::int64_t bytes = views[array].stride * std::int64_t{sizeof(Real)};
    return {reinterpret_cast<const std::byte*>(views[array].data) +
                (nodes.first + (half == 1 ? nodes.size() / 2 : 0)) * bytes,
            divide_up(bytes, divide_up(sweep_.sizes.levels, lanes_) * (half < 0 ? 1 : 2))};
  }

  Device& device_;
  std::shared_ptr<const mesh::ResidentMesh<Real>> mesh_;
  Tables tables_;
  mesh::Sweep<Real> sweep_;
  std::int64_t tracers_;
  std::int64_t lanes_;
  bool is_flat_;
  mesh::FlatTables<Real> flat_{};
  std::vector<Stage<Real>> stages_;
  Views<Real> views_{};
  std::array<std::int64_t, arrays> offsets_{};
  std::int64_t window_values_ = 0;  // of one thread
  Memory windows_;
};

}  // namespace

std::unique_ptr<Kernel> step_on_cpu(const KernelSetup& setup, const mesh::Layout& layout,
                                    Scheme scheme) {
  return with_real(setup.call.precision, [&]<class Real>(Real) -> std::unique_ptr<Kernel> {
    return std::make_unique<CpuStep<Real>>(setup, layout, scheme);
  });
}

}  // namespace taskrun::mpdata
