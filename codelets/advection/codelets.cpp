#include <fmt/core.h>

#include "codelets/advection/bodies.hpp"
#include "codelets/advection/test_flow.hpp"
#include "devices/patterns/stencil_codelet.hpp"

namespace taskrun {
namespace advection {
namespace {

constexpr auto constants = []<class Real>(Real, std::span<const double> arguments) {
  return Body::Constants<Real>{static_cast<Real>(0.25 / arguments[0]),
                               static_cast<Real>(0.25 / arguments[1])};
};

std::string validate(const Call& call) {
  constexpr std::int64_t largest = std::numeric_limits<std::int32_t>::max() / 2;
  const Extent box = call.extents.front();
  return std::max(box.rows, box.points) <= largest
             ? ""
             : fmt::format("a y-z plane can have {} cells at most, and x as many points", largest);
}

// `own` are its ports after the winds. The flops are those of MONC's source.
template <class Tendencies>
void add_tendencies(Catalog& catalog, const std::string& name, const std::string& description,
                    const std::vector<Port>& own) {
  constexpr double flops_of_a_tendency = 21;
  std::vector<Port> ports{
      field_port("u", Access::read, "m s-1", "wind in x, on the cell's face in +x"),
      field_port("v", Access::read, "m s-1", "wind in y, on its face in +y"),
      field_port("w", Access::read, "m s-1", "wind in z, on its top")};
  ports.insert(ports.end(), own.begin(), own.end());
  add(catalog, {.name = name,
                .description = description,
                .ports = ports,
                .parameters = spacings(),
                .cost =
                    [](const Call&, Cost& cost) {
                      cost.flops = flops_of_a_tendency * Tendencies::outputs * cost.parallelism;
                    },
                .validate = validate,
                .implementations =
                    stencil_implementations<Tendencies>("codelets/advection/bodies.hpp", constants),
                .takes_fields = true});
}

}  // namespace
}  // namespace advection

void add_advection_codelets(Catalog& catalog) {
  using advection::field_port;
  const auto profile = [](const char* name) { return advection::profile_port(name, Access::read); };
  const auto tendency = [](const std::string& wind) {
    return field_port("s" + wind, Access::write, "m s-2", "tendency of " + wind);
  };
  advection::add_tendencies<advection::Momentum>(
      catalog, "pw-momentum", "Piacsek-Williams advection of the three winds",
      {profile("a1"), profile("a2"), profile("b1"), profile("b2"), tendency("u"), tendency("v"),
       tendency("w")});
  advection::add_tendencies<advection::Scalar>(
      catalog, "pw-scalar", "Piacsek-Williams advection of a scalar",
      {field_port("theta", Access::read, "", "a scalar at the cells' centres"), profile("a1"),
       profile("a2"),
       field_port("stheta", Access::write, "", "tendency of the scalar, per second")});
  advection::add_test_flow(catalog);
}

}  // namespace taskrun
