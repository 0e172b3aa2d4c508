// Two passes in one sweep along x on a CPU. Each stage follows a plane behind the one before, and
// what passes between them stays in the cache, in rolling windows of a few planes.
#include "codelets/structured/declarations.hpp"

namespace taskrun::structured {
namespace {

template <int axes, bool is_limited, class Real>
class FusedStep : public Kernel {
 public:
  explicit FusedStep(const KernelSetup& setup)
      : device_(setup.device),
        box_(box_of<Update<axes>>(setup.call)),
        options_(options_of<Real>(setup.call.arguments)),
        windows_(device_.allocate(device_.info().threads * window_values() *
                                  std::int64_t{sizeof(Real)})) {}

  void run(void* const* data, BlockRange planes, Stream) const override {
    const std::int64_t bands =
        std::min<std::int64_t>(device_.info().threads, divide_up(planes.size(), stages));
    device_.share_out(bands, 1, [&](Device::Piece piece) {
      const auto cut = [&](std::int64_t band) {
        return planes.first + planes.size() * band / bands;
      };
      sweep(data, {cut(piece.group), cut(piece.group + 1)}, piece.thread);
    });
  }

 private:
  static constexpr int stages = is_limited ? 4 : 3;
  static constexpr int windows = 1 + axes + 2;

  struct Array {
    Real* data;
    int window = 0;
  };
  using Arrays = std::initializer_list<std::span<const Array>>;

  // With a gap, so that windows do not fight for the same cache sets.
  [[nodiscard]] std::int64_t values_of_a_window() const { return (stages + 1) * box_.plane() + 80; }
  [[nodiscard]] std::int64_t window_values() const { return windows * values_of_a_window(); }

  template <class Stage>
  struct Bound {
    StencilSweep<Stage, Real> sweep;
    void (*run)(const StencilSweep<Stage, Real>&, StencilPiece,
                Stream) = TASKRUN_CPU_RUNNER(stencil, Stage, Real);

    Bound(const FusedStep& step, Options<Real> options, Arrays ports)
        : sweep{options, step.box_, {}, {}, {}, {}} {
      int port = 0;
      for (const std::span<const Array> group : ports) {
        for (const Array& array : group) {
          if (port < Stage::inputs)
            sweep.input[port] = array.data;
          else
            sweep.output[port - Stage::inputs] = array.data;
          sweep.window[port++] = array.window;
        }
      }
    }
  };

  void sweep(void* const* data, BlockRange planes, int thread) const {
    std::array<Array, 2 + axes> given{};
    for (int port = 0; port < std::ssize(given); ++port)
      given[port].data = static_cast<Real*>(data[port]);
    std::array<Array, windows> own{};
    for (int index = 0; index < windows; ++index)
      own[index] = {reinterpret_cast<Real*>(windows_.get()) + thread * window_values() +
                        index * values_of_a_window(),
                    index == 0      ? stages + 1
                    : index <= axes ? stages
                                    : 3};
    const std::span<const Array> psi(given.data(), 1), courants(given.data() + 1, axes),
        next(&given.back(), 1);
    const std::span<const Array> latest(own.data(), 1), corrective(own.data() + 1, axes),
        shares(own.data() + 1 + axes, 2);
    const Bound<Update<axes>> upwind(*this, {}, {psi, courants, latest});
    const Bound<Antidiffusive<axes>> antidiffusive(*this, options_, {latest, courants, corrective});
    const Bound<Limiter<axes>> limiter(*this, options_, {psi, latest, corrective, shares});
    const Bound<LimitedUpdate<axes>> limited_update(*this, options_,
                                                    {latest, corrective, shares, next});
    const Bound<Update<axes>> update(*this, options_, {latest, corrective, next});

    for (std::int64_t lead = planes.first - (stages - 1); lead < planes.end + (stages - 1);
         ++lead) {
      const auto follow = [&](const auto& stage, int lag) {
        if (lead - lag >= planes.first - (stages - 1 - lag))
          stage.run(stage.sweep, {{lead - lag, lead - lag + 1}, {0, box_.ny}, false}, nullptr);
      };
      follow(upwind, 0);
      follow(antidiffusive, 1);
      if (is_limited) follow(limiter, 2);
      is_limited ? follow(limited_update, 3) : follow(update, 2);
    }
  }

  Device& device_;
  Box box_;
  Options<Real> options_;
  Memory windows_;
};

template <int axes, bool is_limited>
void add_fused_step(Catalog& catalog) {
  const std::vector<std::string> run =
      is_limited ? std::vector<std::string>{"upwind", "antidiffusive", "limiter", "limited-update"}
                 : std::vector<std::string>{"upwind", "antidiffusive", "update"};
  Codelet codelet = codelet_of(axes, is_limited ? "step" : "unlimited-step",
                               is_limited ? "two passes of MPDATA" : "the same without the limiter",
                               {"psi", "c*"}, {"next"}, axes * (11 * axes + (is_limited ? 47 : 16)),
                               static_cast<int>(run.size()));
  for (const std::string& stage : run) codelet.replaces.push_back(full_name(axes, stage));
  codelet.implementations = {
      {DeviceKind::cpu, [](const KernelSetup& setup) {
         return with_real(setup.call.precision, [&]<class Real>(Real) -> std::unique_ptr<Kernel> {
           return std::make_unique<FusedStep<axes, is_limited, Real>>(setup);
         });
       }}};
  add(catalog, std::move(codelet));
}

}  // namespace

void add_fused_steps(Catalog& catalog) {
  add_fused_step<2, true>(catalog);
  add_fused_step<2, false>(catalog);
  add_fused_step<3, true>(catalog);
  add_fused_step<3, false>(catalog);
}

}  // namespace taskrun::structured
