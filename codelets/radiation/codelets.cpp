#include <array>
#include <bit>

#include "codelets/radiation/atmosphere.hpp"
#include "codelets/radiation/bodies.hpp"
#include "codelets/radiation/signature.hpp"
#include "devices/patterns/columns_codelet.hpp"

namespace taskrun {
namespace radiation {
namespace {

template <class Real, template <class> class Table>
Table<Real> in_precision(const Table<double>& table) {
  const auto numbers = std::bit_cast<std::array<double, sizeof table / sizeof(double)>>(table);
  std::array<Real, numbers.size()> rounded{};
  std::copy(numbers.begin(), numbers.end(), rounded.begin());
  return std::bit_cast<Table<Real>>(rounded);
}

template <class Real>
Air::Constants<Real> ozone_ramps() {
  const auto& [at, ratio] = standard_ozone;
  Air::Constants<double> ramps{ratio[0], {}, {}};
  std::copy_n(at, ozone_points, ramps.pressure);
  for (int point = 0; point + 1 < ozone_points; ++point)
    ramps.slope[point] = (ratio[point + 1] - ratio[point]) / (at[point + 1] - at[point]);
  return in_precision<Real>(ramps);
}

template <class Body, class Real>
typename Body::template Constants<Real> constants_of(std::span<const double> arguments) {
  using Work = typename Body::template Arithmetic<Real>;
  if constexpr (std::is_same_v<Body, LongwavePaths> || std::is_same_v<Body, Exchange>)
    return {{in_precision<Work>(planck_gases), in_precision<Work>(planck_slope_gases)}};
  else if constexpr (std::is_same_v<Body, ShortwavePaths>)
    return shortwave_gases;
  else if constexpr (std::is_same_v<Body, LongwaveOptics>)
    return in_precision<Real>(longwave_particles);
  else if constexpr (std::is_same_v<Body, ShortwaveOptics>)
    return in_precision<Real>(shortwave_particles);
  else if constexpr (std::is_same_v<Body, LongwaveSolver>)
    return {arguments[0]};
  else if constexpr (std::is_same_v<Body, LongwaveNet>)
    return {arguments[0] != 0};
  else if constexpr (std::is_same_v<Body, ShortwaveSolver>)
    return {arguments[0], arguments[1] != 0};
  else if constexpr (std::is_same_v<Body, Air>)
    return ozone_ramps<Real>();
  else
    return {};
}

// The flops count a fused multiply-add as two, and include those inside exp and log. The first
// field that a stage reads has a row for each layer.
template <class Body, int flops_per_layer, int flops_per_pair = 0>
struct Stage {
  static void cost(const Call& call, Cost& cost) {
    const auto layers = static_cast<double>(call.extents.front().rows);
    const auto columns = static_cast<double>(call.extents.front().points);
    cost.flops = columns * layers * (flops_per_layer + flops_per_pair * (layers + 1) / 2);
    cost.parallelism = columns * Body::most_workers;
  }

  static Codelet codelet(const std::string& name, const std::string& description,
                         std::initializer_list<Field> reads, std::initializer_list<Field> writes,
                         const std::vector<Parameter>& parameters = {}) {
    const Signature signature = signature_of(reads, writes, Body::slots);
    return {.name = "radiation-" + name,
            .description = description,
            .ports = signature.ports,
            .parameters = parameters,
            .fixed_sizes = fixed_sizes(Body::slots),
            .cost = cost,
            .implementations = columns_implementations<Body>(
                "codelets/radiation/bodies.hpp", signature,
                [](auto real, std::span<const double> arguments) {
                  return constants_of<Body, decltype(real)>(arguments);
                })};
  }
};

#define GASES                                                                   \
  temperature, interface_pressure, pressure, thickness, humidity, gas_constant, \
      carbon_dioxide_ratio, ozone_ratio
#define PARTICLES \
  temperature, pressure, thickness, gas_constant, cloud_fraction, cloud_liquid, cloud_ice, aerosol

Parameter original() {
  return {"original", 0, "the original program's formulas, without two corrections",
          ValueType::boolean};
}

void add_longwave(Catalog& catalog) {
  add(catalog,
      Stage<LongwavePaths, 6500>::codelet(
          "longwave-paths", "longwave gas depths, from the top and from the surface",
          {GASES, surface_temperature},
          {depth_down, depth_up, depth_to_space, depth_to_surface, depth_local, surface_ratio}));
  add(catalog, Stage<Exchange, 400, 2200>::codelet(
                   "exchange", "clear-sky longwave exchange between all pairs of layers", {GASES},
                   {clear_exchange, planck_matrix, planck_slope_matrix}));
  add(catalog, Stage<LongwaveOptics, 300>::codelet(
                   "longwave-optics", "longwave depths of clouds and aerosols", {PARTICLES},
                   {longwave_absorption, longwave_backscatter}));
  add(catalog, Stage<LongwaveSolver, 2200>::codelet(
                   "longwave-solver", "the four grey problems of the longwave",
                   {temperature, thickness, heat_capacity, cloud_fraction, surface_temperature,
                    emissivity, depth_down, depth_up, depth_to_space, depth_to_surface, depth_local,
                    surface_ratio, longwave_absorption, longwave_backscatter},
                   {longwave_parts},
                   {{"dt",
                     std::nullopt,
                     "time step that damps thin layers, s; 0: none",
                     ValueType::real,
                     {.min = 0}}}));
  add(catalog, Stage<LongwaveNet, 250, 90>::codelet(
                   "longwave-net", "the longwave flux from its parts",
                   {temperature, interface_pressure, surface_temperature, emissivity, depth_down,
                    depth_up, depth_local, clear_exchange, longwave_parts},
                   {longwave_net, longwave_at_surface}, {original()}));
}

void add_shortwave(Catalog& catalog) {
  add(catalog,
      Stage<ShortwavePaths, 1600>::codelet("shortwave-paths", "shortwave gas depths, down and up",
                                           {GASES, sun_height}, {beam_depth, diffuse_depth}));
  add(catalog, Stage<ShortwaveOptics, 450>::codelet("shortwave-optics",
                                                    "shortwave depths of clouds and aerosols",
                                                    {PARTICLES, sun_height, beam_depth},
                                                    {shortwave_absorption, shortwave_scattering,
                                                     shortwave_backscatter, shortwave_upscatter}));
  add(catalog,
      Stage<ShortwaveSolver, 700>::codelet(
          "shortwave-solver", "the sun's beam and diffuse light",
          {pressure, thickness, cloud_fraction, diffuse_albedo, direct_albedo, sun_height,
           beam_depth, diffuse_depth, shortwave_absorption, shortwave_scattering,
           shortwave_backscatter, shortwave_upscatter},
          {shortwave_net, direct_at_surface, diffuse_at_surface},
          {{"S0", 1361, "solar irradiance, W m-2", ValueType::real, {.min = 0}}, original()}));
}

#undef GASES
#undef PARTICLES

void add_coupling(Catalog& catalog) {
  add(catalog, Stage<Heating, 10>::codelet("heating", "the heating that a net flux causes",
                                           {thickness, heat_capacity, net_flux}, {heating}));
  add(catalog, Stage<Air, 250>::codelet(
                   "air", "radiation's air, gases and surface temperature from a model's state",
                   {temperature, interface_pressure, humidity},
                   {pressure, thickness, gas_constant, heat_capacity, carbon_dioxide_ratio,
                    ozone_ratio, surface_temperature}));
  add(catalog, Stage<CloudWater, 4>::codelet(
                   "cloud-water", "radiation's liquid and ice from CLOUDSC's condensates",
                   {cloud_fraction, condensates}, {cloud_liquid, cloud_ice}));
}

}  // namespace
}  // namespace radiation

void add_radiation_codelets(Catalog& catalog) {
  radiation::add_longwave(catalog);
  radiation::add_shortwave(catalog);
  radiation::add_coupling(catalog);
  add(catalog, radiation::atmosphere_codelet());
}

}  // namespace taskrun
