// The Legendre and Fourier stages of the transforms on the sphere, and the eastward derivative
// between them.
#include <fmt/format.h>

#include "codelets/spectral/circuits.hpp"
#include "codelets/spectral/declarations.hpp"
#include "codelets/spectral/harmonics.hpp"
#include "codelets/spectral/legendre.hpp"
#include "devices/patterns/rows.hpp"

namespace taskrun::spectral {
namespace {

// Each codelet's first port has the Fourier coefficients.
enum Argument { grid_argument, truncation_argument, own_argument };

Grid grid_of(const Call& call) { return Grid(call.arguments[grid_argument]); }
int truncation_of(const Call& call) {
  return static_cast<int>(call.arguments[truncation_argument]);
}
double fields_of(const Call& call) { return static_cast<double>(call.extents[0].points); }

Lines lines_of(const Call& call) {
  const Grid grid = grid_of(call);
  const FourierLayout layout(grid, truncation_of(call));
  Lines lines{{}, grid.points(), layout.reals};
  int start = 0;
  for (const int length : grid.lengths()) {
    const FourierRow& row = layout.rows[lines.pairs.size()];
    lines.pairs.push_back({length, start, static_cast<int>(lines.field_points) - start - length,
                           row.start, row.stride, row.cutoff, row.stored});
    start += length;
  }
  return lines;
}

LegendreShape legendre_shape_of(const Call& call) {
  return {grid_of(call), truncation_of(call), truncation_with(call.extents[1].rows).value(),
          call.arguments[own_argument] != 0, call.extents[0].points};
}

// By row.
template <class Real>
std::vector<Real> eastward_factors(const Call& call) {
  std::vector<Real> factors;
  for (const Latitude& latitude : grid_of(call).latitudes())
    factors.push_back(static_cast<Real>(1 / (call.arguments[own_argument] * latitude.cosine)));
  return factors;
}

template <class Real, Direction direction>
class FourierKernel : public Kernel {
 public:
  explicit FourierKernel(const KernelSetup& setup)
      : waves_(setup.layouts[0].rows),
        points_(setup.layouts[1].rows),
        bypass_cache_(direction == Direction::inverse &&
                      outgrows_cache(setup, points_ * setup.layouts[1].points * sizeof(Real))),
        transform_(
            setup.device.shared(fmt::format("rows {} {} {}", fmt::join(setup.call.arguments, " "),
                                            fields_of(setup.call), sizeof(Real)),
                                [&] {
                                  return line_transform<Real>(setup.device, lines_of(setup.call),
                                                              setup.layouts[0].points);
                                })) {}

  void run(void* const* data, BlockRange fields, Stream stream) const override {
    transform_->run(direction,
                    {first_field<Real>(data[1], fields, points_),
                     first_field<Real>(data[0], fields, waves_), fields.size(), bypass_cache_},
                    stream);
  }

 private:
  std::int64_t waves_, points_;
  bool bypass_cache_;
  std::shared_ptr<LineTransform<Real>> transform_;
};

template <class Real, Direction direction>
class LegendreKernel : public Kernel {
 public:
  explicit LegendreKernel(const KernelSetup& setup)
      : waves_(setup.layouts[0].rows),
        coefficients_(setup.layouts[1].rows),
        transform_(
            legendre_transform<Real>(setup.device, legendre_shape_of(setup.call), direction)) {}

  void run(void* const* data, BlockRange fields, Stream stream) const override {
    transform_->run({first_field<Real>(data[1], fields, coefficients_),
                     first_field<Real>(data[0], fields, waves_), fields.size()},
                    stream);
  }

 private:
  std::int64_t waves_, coefficients_;
  std::unique_ptr<LegendreTransform<Real>> transform_;
};

template <class Real>
using InverseFourier = FourierKernel<Real, Direction::inverse>;
template <class Real>
using DirectFourier = FourierKernel<Real, Direction::direct>;
template <class Real>
using InverseLegendre = LegendreKernel<Real, Direction::inverse>;
template <class Real>
using DirectLegendre = LegendreKernel<Real, Direction::direct>;

template <class Real>
class EastwardKernel : public Kernel {
 public:
  explicit EastwardKernel(const KernelSetup& setup) : tables_(setup.device), run_(setup.device) {
    const Grid grid = grid_of(setup.call);
    const FourierLayout layout(grid, truncation_of(setup.call));
    body_ = {grid.rows(),
             tables_.add(layout.rows),
             tables_.add(eastward_factors<Real>(setup.call)),
             layout.reals,
             nullptr,
             nullptr};
  }

  void run(void* const* data, BlockRange fields, Stream stream) const override {
    Eastward<Real> body = body_;
    body.from = static_cast<Real*>(data[0]);
    body.to = static_cast<Real*>(data[1]);
    run_(body, fields, stream);
  }

 private:
  Tables tables_;
  RowsRunner<Eastward<Real>> run_;
  Eastward<Real> body_{};
};

std::string validate_truncation(const Call& call) {
  const Grid grid = grid_of(call);
  const int truncation = truncation_of(call);
  if (truncation > grid.highest_truncation())
    return fmt::format(
        "the grid {} is too coarse for T{}: it holds up to T{}. Choose a grid such as O{}, or "
        "lower the truncation, as with --set truncation={}",
        grid.name(), truncation, grid.highest_truncation(),
        std::min(truncation + 1, Grid::most_rows), grid.usual_truncation());
  return {};
}

std::string validate_waves(const Call& call) {
  const std::string fault = validate_truncation(call);
  return fault.empty()
             ? require_size(call, 0, FourierLayout(grid_of(call), truncation_of(call)).reals,
                            "Fourier coefficients", "waves(grid, truncation)")
             : fault;
}

std::string validate_points(const Call& call, size_t port) {
  return require_size(call, port, grid_of(call).points(), "grid points", "points(grid)");
}

// The spectral fields may have any truncation. Degrees that they lack, or have beyond the task's,
// are zero.
std::string validate_harmonics(const Call& call, size_t port) {
  if (truncation_with(call.extents[port].rows)) return {};
  return require_size(call, port, coefficients_of(truncation_of(call)), "spherical harmonics",
                      "coefficients(truncation)");
}

std::string validate_fourier(const Call& call) {
  const std::string fault = validate_waves(call);
  return fault.empty() ? validate_points(call, 1) : fault;
}

std::string validate_legendre(const Call& call) {
  const std::string fault = validate_waves(call);
  return fault.empty() ? validate_harmonics(call, 1) : fault;
}

template <Direction direction, template <class> class Legendre, template <class> class Fourier>
void add_stages(Catalog& catalog) {
  constexpr bool is_inverse = direction == Direction::inverse;
  const auto waves = [](bool writes) {
    return fields_port("fourier", writes ? Access::write : Access::read, {"wave"},
                       "Fourier coefficients of the rows");
  };
  const std::string name = is_inverse ? "sh-inverse" : "sh-direct";
  add(catalog,
      {.name = name + "-legendre",
       .description = is_inverse ? "spherical harmonics to the rows' Fourier coefficients"
                                 : "the rows' Fourier coefficients to spherical harmonics",
       .ports = {waves(is_inverse), fields_port("spec", is_inverse ? Access::read : Access::write,
                                                {"coefficient"}, "spherical harmonics")},
       .parameters = {grid_parameter(), truncation_parameter(), vector_parameter()},
       .cost =
           [](const Call& call, Cost& cost) {
             cost.flops = fields_of(call) * legendre_flops(grid_of(call), truncation_of(call));
           },
       .validate = validate_legendre,
       .implementations =
           slowed<Legendre>(1.3, 1) + on_fpga([]<class Real>(Real, const CircuitCall& call) {
             return legendre_circuit<Real, direction>(call, legendre_shape_of(call));
           }),
       .gpu_table_bytes =
           [](const Call& call) {
             return legendre_table_bytes(grid_of(call), truncation_of(call));
           }});
  add(catalog,
      {.name = name + "-fourier",
       .description = is_inverse ? "the rows' Fourier coefficients to grid points"
                                 : "grid points to the rows' Fourier coefficients",
       .ports = {waves(!is_inverse), fields_port("grid", is_inverse ? Access::write : Access::read,
                                                 {"point"}, "grid-point values")},
       .parameters = {grid_parameter(), truncation_parameter()},
       .cost = [](const Call& call,
                  Cost& cost) { cost.flops = fields_of(call) * lines_of(call).flops(); },
       .validate = validate_fourier,
       .implementations =
           slowed<Fourier>(1.5, 2) + on_fpga([]<class Real>(Real, const CircuitCall& call) {
             return fourier_circuit<Real, direction>(call, lines_of(call));
           })});
  for (const char* const stage : {"-legendre", "-fourier"})
    catalog.at(name + stage).keeps_unit = true;
}

}  // namespace

std::string validate_sphere(const Call& call, size_t grid_port, size_t spec_port) {
  std::string fault = validate_truncation(call);
  if (fault.empty()) fault = validate_points(call, grid_port);
  return fault.empty() ? validate_harmonics(call, spec_port) : fault;
}

void add_sphere_stages(Catalog& catalog) {
  add_stages<Direction::inverse, InverseLegendre, InverseFourier>(catalog);
  add_stages<Direction::direct, DirectLegendre, DirectFourier>(catalog);
  add(catalog, {.name = "sh-eastward",
                .description = "the Fourier coefficients of the eastward derivative",
                .ports = {fields_port("fourier", Access::read, {"wave"}, ""),
                          fields_port("derivative", Access::write, {"wave"}, "")},
                .parameters = {grid_parameter(), truncation_parameter(), radius_parameter()},
                .validate = validate_waves,
                .implementations = on_cpu_and_cuda<EastwardKernel>() +
                                   on_fpga([]<class Real>(Real, const CircuitCall& call) {
                                     const FourierLayout layout(grid_of(call), truncation_of(call));
                                     return operator_circuit<EastwardOnChip<Real>, Real, 2>(
                                         call, WavesShape{grid_of(call).rows(), layout.reals},
                                         layout.rows, eastward_factors<Real>(call));
                                   })});
}

}  // namespace taskrun::spectral
