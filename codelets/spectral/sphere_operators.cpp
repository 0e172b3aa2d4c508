// The codelets that work on spherical harmonics alone.
#include <fmt/core.h>

#include <cmath>

#include "codelets/spectral/circuits.hpp"
#include "codelets/spectral/declarations.hpp"
#include "codelets/spectral/harmonics.hpp"
#include "codelets/spectral/recurrence.hpp"
#include "devices/patterns/rows.hpp"

namespace taskrun::spectral {
namespace {

using Arguments = std::span<const double>;

// For a degree n with n (n + 1) as its eigenvalue. `top` is that of the output's highest degree.
using Factor = double (*)(Arguments arguments, double eigenvalue, double top);

double unchanged(Arguments, double, double) { return 1; }
double over_radius(Arguments arguments, double, double) { return 1 / arguments[0]; }
double laplacian(Arguments arguments, double eigenvalue, double) {
  return -eigenvalue / (arguments[0] * arguments[0]);
}
double poisson(Arguments arguments, double eigenvalue, double top) {
  return eigenvalue == 0 ? 0 : 1 / laplacian(arguments, eigenvalue, top);
}
double poisson_over_radius(Arguments arguments, double eigenvalue, double top) {
  return poisson(arguments, eigenvalue, top) / arguments[0];
}
double helmholtz(Arguments arguments, double eigenvalue, double top) {
  return 1 / (1 - arguments[1] * laplacian(arguments, eigenvalue, top));
}
double diffusion(Arguments arguments, double eigenvalue, double top) {
  return 1 / (1 + arguments[0] / arguments[1] *
                      std::pow(eigenvalue / std::max(top, 1.0), arguments[2]));
}

int truncation_at(const Call& call, size_t port) {
  return truncation_with(call.extents[port].rows).value();
}

// The inputs count up to the truncation of the outputs, the last ports, plus `reach`.
template <class Real>
struct TriangleTables {
  TriangleTables(const Call& call, Factor factor, int reach) {
    const int top = truncation_at(call, call.extents.size() - 1);
    shape.rows = top + 1;
    for (size_t port = 0; port < call.extents.size(); ++port) {
      shape.truncations[port] = truncation_at(call, port);
      shape.highest[port] = std::min(shape.truncations[port], top + reach);
    }
    for (int n = 0; n <= top + 1; ++n)
      by_degree.push_back(
          static_cast<Real>(factor(call.arguments, n * (n + 1.0), top * (top + 1.0))));
    for (int m = 0; reach != 0 && m <= top; ++m)
      for (int n = m; n <= top + 2; ++n) epsilons.push_back(static_cast<Real>(epsilon(m, n)));
  }

  TriangleShape shape{};
  std::vector<Real> by_degree{0};
  std::vector<Real> epsilons;
};

template <class Body>
constexpr int ports_of = std::extent_v<decltype(Body::ports)>;

template <class Real, class Body>
class TriangleKernel : public Kernel {
 public:
  TriangleKernel(Device& device, TriangleTables<Real> tables)
      : tables_(device),
        run_(device),
        shape_(tables.shape),
        by_degree_(tables_.add(std::move(tables.by_degree))),
        epsilons_(tables_.add(std::move(tables.epsilons))) {}

  void run(void* const* data, BlockRange fields, Stream stream) const override {
    run_(shape_.template body<Body>(by_degree_, epsilons_,
                                    real_ports<Real>(data, ports_of<Body>).data()),
         fields, stream);
  }

 private:
  Tables tables_;
  RowsRunner<Body> run_;
  TriangleShape shape_;
  const Real* by_degree_;
  const Real* epsilons_;
};

template <template <class> class Body, int reach, Factor factor>
struct OnTriangle {
  template <class Real>
  struct Kernel : TriangleKernel<Real, Body<Real>> {
    explicit Kernel(const KernelSetup& setup)
        : TriangleKernel<Real, Body<Real>>(setup.device, {setup.call, factor, reach}) {}
  };

  static std::vector<Implementation> implementations() {
    return on_cpu_and_cuda<Kernel>() + on_fpga([]<class Real>(Real, const CircuitCall& call) {
             const TriangleTables<Real> tables(call, factor, reach);
             return operator_circuit<TriangleOnChip<Body<Real>, Real>, Real, ports_of<Body<Real>>>(
                 call, tables.shape, tables.by_degree, tables.epsilons);
           });
  }
};

std::string require_triangles(const Call& call) {
  for (const Extent& extent : call.extents)
    if (!truncation_with(extent.rows))
      return fmt::format(
          "a field has {} values, but spherical harmonics need coefficients(truncation)",
          extent.rows);
  return {};
}

std::string validate_vorticity(const Call& call) {
  const std::string fault = require_triangles(call);
  return fault.empty() ? require_size(call, 0, coefficients_of(truncation_at(call, 2) + 1),
                                      "wind components", "coefficients(truncation + 1)")
                       : fault;
}

Port harmonics(const std::string& name, Access access,
               const std::string& dimension = "coefficient") {
  return fields_port(name, access, {dimension}, "");
}

template <Factor factor>
void add_scaling(Catalog& catalog, const std::string& name, const std::string& description,
                 const std::vector<Parameter>& parameters) {
  const bool keeps_size = !parameters.empty();
  add(catalog,
      {.name = name,
       .description = description,
       .ports = {harmonics("x", Access::read, keeps_size ? "coefficient" : "input_coefficient"),
                 harmonics("y", Access::write)},
       .parameters = parameters,
       .validate = require_triangles,
       .implementations = OnTriangle<Scale, 0, factor>::implementations(),
       .in_place = true,
       .keeps_unit = factor != laplacian && factor != poisson});
}

}  // namespace

void add_sphere_operators(Catalog& catalog) {
  const Parameter radius = radius_parameter();
  constexpr Range from_zero{.min = 0};
  add_scaling<unchanged>(catalog, "sh-truncate",
                         "y = x at the truncation of y, cut or filled with zeros", {});
  add_scaling<laplacian>(catalog, "sh-laplacian", "y = the Laplacian of x", {radius});
  add_scaling<poisson>(catalog, "sh-poisson", "solves Laplacian(y) = x, with a mean of zero",
                       {radius});
  add_scaling<helmholtz>(catalog, "sh-helmholtz", "solves y - k Laplacian(y) = x",
                         {radius, {"k", {}, "in square metres", ValueType::real, from_zero}});
  add_scaling<diffusion>(
      catalog, "sh-diffusion", "y = x after an implicit step of diffusion",
      {{"dt", {}, "the time step, in seconds", ValueType::real, from_zero},
       {"tau",
        {},
        "the time in which the highest degree decays by e, in seconds",
        ValueType::real,
        above_zero},
       {"order", 2.0, "the power of the Laplacian", ValueType::integer, {.min = 1, .max = 16}}});

  const auto vector = [](const std::string& name, Access access) {
    return harmonics(name, access, "vector_coefficient");
  };
  add(catalog, {.name = "sh-northward",
                .description = "the northward derivative, for a Legendre stage with vector=true",
                .ports = {harmonics("spec", Access::read), vector("derivative", Access::write)},
                .parameters = {radius},
                .validate = require_triangles,
                .implementations = OnTriangle<Northward, -1, over_radius>::implementations()});
  add(catalog,
      {.name = "sh-to-wind",
       .description = "vorticity and divergence to wind, for Legendre stages with vector=true",
       .ports = {harmonics("vor", Access::read), harmonics("div", Access::read),
                 vector("u_spec", Access::write), vector("v_spec", Access::write)},
       .parameters = {radius},
       .validate = require_triangles,
       .implementations = OnTriangle<Wind, -1, poisson_over_radius>::implementations()});
  add(catalog,
      {.name = "sh-from-wind",
       .description = "vorticity and divergence, from Legendre stages of the wind with vector=true",
       .ports = {vector("u_spec", Access::read), vector("v_spec", Access::read),
                 harmonics("vor", Access::write), harmonics("div", Access::write)},
       .parameters = {radius},
       .validate = validate_vorticity,
       .implementations = OnTriangle<Vorticity, 1, over_radius>::implementations()});
}

}  // namespace taskrun::spectral
