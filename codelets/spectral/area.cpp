// The codelets of a limited area: its extension zone, the bi-Fourier transforms, and operators.
#include <fmt/format.h>

#include <numbers>

#include "codelets/optical/fourier_stage.hpp"
#include "codelets/spectral/area_transform.hpp"
#include "codelets/spectral/circuits.hpp"
#include "codelets/spectral/declarations.hpp"
#include "codelets/spectral/ellipse.hpp"
#include "codelets/spectral/extension.hpp"
#include "devices/patterns/rows.hpp"
#include "graphs/spectra.hpp"

namespace taskrun::spectral {
namespace {

// The first arguments of each codelet.
struct Area {
  explicit Area(const Call& call)
      : nx(static_cast<int>(call.arguments[0])), ny(static_cast<int>(call.arguments[1])) {}

  int nx, ny;
};

AreaLines lines_of(const Call& call) {
  const Area area(call);
  return {area.nx, area.ny,
          ellipse_starts(static_cast<int>(call.arguments[2]), static_cast<int>(call.arguments[3]))};
}

// The ports are the points, the coefficients and the scratch.
template <class Real, Direction direction>
class TransformKernel : public Kernel {
 public:
  explicit TransformKernel(const KernelSetup& setup)
      : layouts_(setup.layouts.begin(), setup.layouts.end()),
        bypass_cache_(
            direction == Direction::inverse &&
            outgrows_cache(setup, setup.layouts[0].rows * setup.layouts[0].points * sizeof(Real))),
        transform_(setup.device, lines_of(setup.call), setup.layouts[0].points) {}

  void run(void* const* data, BlockRange fields, Stream stream) const override {
    const auto port = [&](int index) {
      return first_field<Real>(data[index], fields, layouts_[index].rows);
    };
    transform_.run(direction, {port(0), port(1), fields.size(), bypass_cache_}, port(2), stream);
  }

 private:
  std::vector<BlockLayout> layouts_;
  bool bypass_cache_;
  AreaTransform<Real> transform_;
};

template <class Real>
using InverseKernel = TransformKernel<Real, Direction::inverse>;
template <class Real>
using DirectKernel = TransformKernel<Real, Direction::direct>;

Extension extension_of(const Call& call) {
  const Area area(call);
  return {area.nx, area.ny, static_cast<int>(call.arguments[2]),
          static_cast<int>(call.arguments[3])};
}

EllipseShape ellipse_of(const Call& call) {
  const AreaLines area = lines_of(call);
  return {area.mmax() + 1, 2 * std::numbers::pi / (area.nx * call.arguments[4]),
          2 * std::numbers::pi / (area.ny * call.arguments[5])};
}

template <class Real>
class ExtensionKernel : public Kernel {
 public:
  explicit ExtensionKernel(const KernelSetup& setup)
      : extension_(extension_of(setup.call)), run_(setup.device) {}

  void run(void* const* data, BlockRange fields, Stream stream) const override {
    const auto port = [data](int index) { return static_cast<Real*>(data[index]); };
    extension_.fill(port(0), port(1), port(2),
                    [&](const Sweep<Real>& body) { run_(body, fields, stream); });
  }

 private:
  Extension extension_;
  RowsRunner<Sweep<Real>> run_;
};

template <class Real, template <class> class Body>
class EllipseKernel : public Kernel {
 public:
  explicit EllipseKernel(const KernelSetup& setup)
      : tables_(setup.device),
        run_(setup.device),
        ports_(static_cast<int>(setup.layouts.size())),
        shape_(ellipse_of(setup.call)),
        starts_(tables_.add(lines_of(setup.call).starts)) {}

  void run(void* const* data, BlockRange fields, Stream stream) const override {
    run_(shape_.template body<Body<Real>>(starts_, real_ports<Real>(data, ports_).data(), ports_),
         fields, stream);
  }

 private:
  Tables tables_;
  RowsRunner<Body<Real>> run_;
  int ports_;
  EllipseShape shape_;
  const int* starts_;
};

template <template <class> class Body>
struct OnEllipse {
  template <class Real>
  using Kernel = EllipseKernel<Real, Body>;
};

std::string validate_ellipse(const Call& call, size_t port) {
  for (const int axis : {0, 1})
    if (const auto most = static_cast<int>(call.arguments[axis] - 1) / 2;
        call.arguments[2 + axis] > most)
      return fmt::format("the grid is too coarse for {} = {}: {} = {} holds up to {}",
                         axis == 0 ? "mmax" : "nmax", call.arguments[2 + axis],
                         axis == 0 ? "nx" : "ny", call.arguments[axis], most);
  return require_size(call, port, lines_of(call).starts.back(), "coefficients",
                      "ellipse(mmax, nmax)");
}

std::string validate_transform(const Call& call) {
  const AreaLines area = lines_of(call);
  std::string fault = validate_ellipse(call, 1);
  if (fault.empty())
    fault = require_size(call, 0, std::int64_t{area.nx} * area.ny, "grid points", "nx * ny");
  return fault;
}

std::string validate_extension(const Call& call) {
  const std::span<const double> sizes = call.arguments;
  if (sizes[2] > sizes[0] || sizes[3] > sizes[1])
    return fmt::format("the inner area of {} x {} points is larger than the whole, of {} x {}",
                       sizes[2], sizes[3], sizes[0], sizes[1]);
  const std::string fault = require_size(call, 0, static_cast<std::int64_t>(sizes[2] * sizes[3]),
                                         "inner points", "nx_inner * ny_inner");
  return fault.empty() ? require_size(call, 1, static_cast<std::int64_t>(sizes[0] * sizes[1]),
                                      "grid points", "nx * ny")
                       : fault;
}

std::vector<Parameter> parameters_with(const std::vector<Parameter>& own) {
  constexpr Range length{.min = 2, .max = Grid::longest_row};
  std::vector<Parameter> all{
      {"nx", {}, "points in x, with the extension zone", ValueType::integer, length},
      {"ny", {}, "the same in y", ValueType::integer, length}};
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

std::vector<Parameter> truncated_with(std::vector<Parameter> own) {
  constexpr Range wavenumber{.min = 0, .max = most_truncation};
  own.insert(own.begin(),
             {{"mmax", {}, "the highest wavenumber in x", ValueType::integer, wavenumber},
              {"nmax", {}, "the same in y", ValueType::integer, wavenumber}});
  return parameters_with(own);
}

Port points(const std::string& name, Access access) {
  return fields_port(name, access, {"y", "x"}, "grid-point values");
}
Port waves(const std::string& name, Access access) {
  return fields_port(name, access, {"coefficient"}, "bi-Fourier coefficients");
}

Port scratch(std::vector<std::string> dimensions) {
  Port port = fields_port("scratch", Access::write, std::move(dimensions), "");
  port.is_scratch = true;
  return port;
}

template <Direction direction, template <class> class KernelOf>
void add_transform(Catalog& catalog) {
  constexpr bool is_inverse = direction == Direction::inverse;
  add(catalog,
      {.name = is_inverse ? "bifourier-inverse" : "bifourier-direct",
       .description = is_inverse
                          ? "bi-Fourier coefficients to grid points"
                          : "grid points to bi-Fourier coefficients, truncated to an ellipse",
       .ports = {points("grid", is_inverse ? Access::write : Access::read),
                 waves("spec", is_inverse ? Access::read : Access::write),
                 scratch({"component", "y", "x"})},
       .parameters = truncated_with({}),
       .fixed_sizes = {{"component", "", 2}},
       .cost =
           [](const Call& call, Cost& cost) {
             const AreaLines area = lines_of(call);
             cost.flops = static_cast<double>(call.extents[0].points) *
                          (area.rows().flops() + area.columns().flops());
             cost.bytes -= static_cast<double>(call.extents[2].rows * call.extents[2].points *
                                               element_bytes(ElementType::real, call.precision)) /
                           2;
           },
       .validate = validate_transform,
       .implementations = slowed<KernelOf>(1.2, 2) +
                          on_fpga([]<class Real>(Real, const CircuitCall& call) {
                            const AreaLines area = lines_of(call);
                            return area_circuit<Real, direction>(call, area.rows(), area.columns());
                          }) +
                          optical::area_implementation(direction)});
}

template <template <class> class Body, size_t port_count>
void add_operator(Catalog& catalog, const std::string& name, const std::string& description,
                  const std::vector<Port>& ports) {
  add(catalog, {.name = name,
                .description = description,
                .ports = ports,
                .parameters = truncated_with(
                    {{"dx", {}, "the spacing in x, in metres", ValueType::real, above_zero},
                     {"dy", {}, "the same in y", ValueType::real, above_zero}}),
                .fixed_sizes = {{"component", "", 2}},
                .validate = [](const Call& call) { return validate_ellipse(call, 0); },
                .implementations =
                    on_cpu_and_cuda<OnEllipse<Body>::template Kernel>() +
                    on_fpga([]<class Real>(Real, const CircuitCall& call) {
                      return operator_circuit<EllipseOnChip<Body<Real>, Real>, Real, port_count>(
                          call, ellipse_of(call), lines_of(call).starts);
                    })});
}

std::vector<Port> wind_ports(Access wind, Access others) {
  return {waves("u_spec", wind), waves("v_spec", wind), waves("vor", others), waves("div", others),
          fields_port("mean_wind", others, {"component"}, "the means of u and v")};
}

}  // namespace

void add_area_codelets(Catalog& catalog) {
  constexpr Range inner{.min = 2};
  add(catalog,
      {.name = "bifourier-extend",
       .description = "makes a field periodic, by filling the extension zone",
       .ports = {fields_port("inner", Access::read, {"y_inner", "x_inner"}, "the physical domain"),
                 points("extended", Access::write), scratch({"y", "x"})},
       .parameters =
           parameters_with({{"nx_inner", {}, "points in x, without it", ValueType::integer, inner},
                            {"ny_inner", {}, "the same in y", ValueType::integer, inner}}),
       .validate = validate_extension,
       .implementations = on_cpu_and_cuda<ExtensionKernel>() +
                          on_fpga([]<class Real>(Real, const CircuitCall& call) {
                            return operator_circuit<ExtensionOnChip<Real>, Real, 3>(
                                call, extension_of(call));
                          }) +
                          optical::on_the_controller(prepare<ExtensionKernel>)});
  add_transform<Direction::inverse, InverseKernel>(catalog);
  add_transform<Direction::direct, DirectKernel>(catalog);
  add_operator<AreaGradient, 3>(catalog, "bifourier-gradient", "the derivatives in x and y",
                                {waves("spec", Access::read), waves("spec_dx", Access::write),
                                 waves("spec_dy", Access::write)});
  add_operator<AreaLaplacian, 2>(catalog, "bifourier-laplacian", "y = the Laplacian of x",
                                 {waves("x", Access::read), waves("y", Access::write)});
  add_operator<AreaVorticity, 5>(catalog, "bifourier-from-wind",
                                 "wind to vorticity, divergence and the mean wind",
                                 wind_ports(Access::read, Access::write));
  add_operator<AreaWind, 5>(catalog, "bifourier-to-wind",
                            "vorticity, divergence and the mean wind to wind",
                            wind_ports(Access::write, Access::read));
}

}  // namespace taskrun::spectral
