#include "codelets/cloudsc/signature.hpp"
#include "codelets/physics/update.hpp"
#include "devices/patterns/columns_codelet.hpp"

namespace taskrun {
namespace physics {
namespace {

const Signature& signature() {
  using namespace cloudsc;
  static const Signature own = [] {
    Signature all;
    for (const int field : {PT, PQ, PA, PCLV}) all.add(field, port_of(field, Access::read_write));
    for (const int field : {TENDENCY_TMP_T, TENDENCY_TMP_Q, TENDENCY_TMP_A, TENDENCY_TMP_CLD,
                            TENDENCY_LOC_T, TENDENCY_LOC_Q, TENDENCY_LOC_A, TENDENCY_LOC_CLD, PHRSW,
                            PHRLW, PAPH, WATER_GAIN, PFPLSL, PFPLSN})
      all.add(field, port_of(field, Access::read));
    const std::vector<std::string> columns{"column"};
    all.add(precipitation, {"precipitation", Access::read_write, columns, "kg m-2",
                            "rain and snow that have reached the surface"});
    all.add(water_forcing, {"water_forcing", Access::read_write, columns, "kg m-2",
                            "water that the forcing has added to the column"});
    return all;
  }();
  return own;
}

// Those of CLOUDSC, so that both see the same values.
std::vector<Parameter> parameters() {
  std::vector<Parameter> chosen = cloudsc::parameters();
  std::erase_if(chosen, [](const Parameter& one) { return one.name != "dt" && one.name != "RG"; });
  return chosen;
}

constexpr auto constants = []<class Real>(Real, std::span<const double> arguments) {
  return Update::Constants<Real>{static_cast<Real>(arguments[0]),
                                 static_cast<Real>(1 / arguments[1])};
};

void cost(const Call& call, Cost& cost) {
  const Extent cells = call.extents.front();
  cost.flops = 60 * static_cast<double>(cells.rows * cells.points);
  cost.parallelism = static_cast<double>(cells.points);
}

}  // namespace
}  // namespace physics

void add_physics_codelets(Catalog& catalog) {
  add(catalog,
      {.name = "physics-update",
       .description = "applies the forcing, CLOUDSC's tendencies and the heating to the state",
       .ports = physics::signature().ports,
       .parameters = physics::parameters(),
       .fixed_sizes = cloudsc::fixed_sizes(),
       .cost = physics::cost,
       .implementations = columns_implementations<physics::Update>(
           "codelets/physics/update.hpp", physics::signature(), physics::constants)});
}

}  // namespace taskrun
