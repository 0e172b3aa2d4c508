#include "codelets/cloudsc/atmosphere.hpp"
#include "codelets/cloudsc/bodies.hpp"
#include "codelets/cloudsc/signature.hpp"
#include "devices/patterns/columns_codelet.hpp"

namespace taskrun {
namespace cloudsc {
namespace {

template <class Body, const Signature& (*signature)(), int flops_per_cell>
struct Stage {
  static std::vector<Implementation> implementations() {
    std::vector<Implementation> all =
        columns_implementations<Body>("codelets/cloudsc/bodies.hpp", signature(),
                                      [](auto real, std::span<const double> arguments) {
                                        return constants_from<decltype(real)>(arguments);
                                      });
    all.push_back({DeviceKind::cpu, all.front().prepare, std::string(cached_stores)});
    return all;
  }

  static void cost(const Call& call, Cost& cost) {
    const Extent cells = call.extents.front();
    cost.flops = flops_per_cell * static_cast<double>(cells.rows * cells.points);
    cost.parallelism = static_cast<double>(cells.points);
  }

  static Codelet codelet(const std::string& name, const std::string& description,
                         const std::vector<std::string>& replaces = {}) {
    return {.name = name,
            .description = description,
            .ports = signature().ports,
            .parameters = parameters(),
            .fixed_sizes = fixed_sizes(),
            .cost = cost,
            .validate = validate,
            .implementations = implementations(),
            .replaces = replaces};
  }
};

}  // namespace
}  // namespace cloudsc

// The flops are ECMWF's nominal 124,823 for a column of 137 levels.
void add_cloudsc_codelets(Catalog& catalog) {
  using cloudsc::Stage;
  add(catalog, Stage<cloudsc::Scheme, cloudsc::scheme_signature, 860>::codelet(
                   "cloudsc-scheme", "CLOUDSC's tendencies and precipitation"));
  add(catalog, Stage<cloudsc::Budget, cloudsc::budget_signature, 51>::codelet(
                   "cloudsc-budget", "CLOUDSC's budget fluxes"));
  add(catalog, Stage<cloudsc::Fused, cloudsc::fused_signature, 911>::codelet(
                   "cloudsc-fused", "CLOUDSC's scheme and budget in one sweep",
                   {"cloudsc-scheme", "cloudsc-budget"}));
  add(catalog, cloudsc::atmosphere_codelet());
  add(catalog, cloudsc::globe_codelet());
}

}  // namespace taskrun
