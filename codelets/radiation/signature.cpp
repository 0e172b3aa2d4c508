#include "codelets/radiation/signature.hpp"

#include <fmt/core.h>

#include <map>

#include "codelets/radiation/coefficients.hpp"

namespace taskrun::radiation {
namespace {

std::string slots_dimension(int slots) { return fmt::format("{} slots", slots); }

Port describe(Field field) {
  using Shape = std::vector<std::string>;
  const Shape layers{"level", "column"};
  const Shape interfaces{"half_level", "column"};
  const Shape by_region{"region", "level", "column"};
  const Shape pairs{"level", "lower_level", "column"};
  const Shape columns{"column"};
  const std::string mass = "kg kg-1";
  const std::string flux = "W m-2";
  const std::string specific = "J kg-1 K-1";
  const auto port = [](const char* name, const Shape& shape, const std::string& unit,
                       const char* meaning, Rule rule = {}) {
    return Port{
        .name = name, .dimensions = shape, .unit = unit, .description = meaning, .rule = rule};
  };

  static const std::map<Field, Port> ports{
      {interface_pressure,
       port("p_half", interfaces, "Pa", "pressure at interfaces", {{.min = 0}, true})},
      {pressure, port("p", layers, "Pa", "pressure", {above_zero, true})},
      {thickness, port("dp", layers, "Pa", "thickness", {above_zero})},
      {temperature, port("T", layers, "K", "temperature", {above_zero})},
      {humidity, port("q", layers, mass, "specific humidity", {{.max = about_a_fraction.max}})},
      {gas_constant, port("R", layers, specific, "gas constant of the moist air", {above_zero})},
      {heat_capacity, port("cp", layers, specific, "heat capacity of the moist air", {above_zero})},
      {carbon_dioxide_ratio, port("co2", layers, mass, "carbon dioxide in dry air")},
      {ozone_ratio, port("o3", interfaces, mass, "ozone in dry air: above the top, then by layer")},
      {cloud_fraction, port("cloud", layers, "1", "cloud fraction", {about_a_fraction})},
      {cloud_liquid, port("ql", layers, mass, "cloud liquid, as a mean over the layer")},
      {cloud_ice, port("qi", layers, mass, "cloud ice, as a mean over the layer")},
      {aerosol, port("aerosol", {"level", "aerosol_type", "column"}, "1",
                     "optical depths of aerosols", {{.min = 0}})},
      {surface_temperature, port("Ts", columns, "K", "surface temperature", {above_zero})},
      {emissivity,
       port("emissivity", columns, "1", "of the surface", {{0, about_a_fraction.max, true}})},
      {diffuse_albedo,
       port("albedo", columns, "1", "of the surface, for diffuse light", {about_a_fraction})},
      {direct_albedo,
       port("albedo_dir", columns, "1", "of the surface, for the beam", {about_a_fraction})},
      {sun_height, port("mu0", columns, "1", "cosine of the sun's zenith angle; at most 0 at night",
                        {{-about_a_fraction.max, about_a_fraction.max}})},
      {depth_down, port("d_down", interfaces, "1", "longwave gas depth, seen from the top")},
      {depth_up, port("d_up", interfaces, "1", "longwave gas depth, seen from the surface")},
      {depth_to_space, port("d_cts", interfaces, "1", "gas depth for cooling to space")},
      {depth_to_surface, port("d_ews", interfaces, "1", "gas depth for exchange with the surface")},
      {depth_local, port("d_local", layers, "1", "longwave gas depth of a layer alone")},
      {surface_ratio, port("r_surf", columns, "1", "correction of the surface's cooling to space")},
      {clear_exchange, port("F_true", interfaces, flux, "clear-sky net exchange between layers")},
      {planck_matrix, port("X_B", pairs, "1", "exchange weights of pairs of layers, Planck table")},
      {planck_slope_matrix,
       port("X_D", pairs, "1", "exchange weights of pairs of layers, slope table")},
      {beam_depth, port("s_down", interfaces, "1", "shortwave gas depth for the beam")},
      {diffuse_depth, port("s_up", layers, "1", "shortwave gas depth for diffuse light")},
      {longwave_absorption, port("lw_absorption", by_region, "1", "depth of clouds and aerosols")},
      {longwave_backscatter,
       port("lw_backscatter", by_region, "1", "depth of clouds and aerosols")},
      {shortwave_absorption, port("sw_absorption", by_region, "1", "depth of clouds and aerosols")},
      {shortwave_scattering, port("sw_scattering", by_region, "1", "depth of clouds and aerosols")},
      {shortwave_backscatter,
       port("sw_backscatter", by_region, "1", "depth of clouds and aerosols")},
      {shortwave_upscatter, port("sw_upscatter", by_region, "1", "depth of clouds and aerosols")},
      {longwave_parts, port("lw_parts", {"lw_part", "half_level", "column"}, flux,
                            "cooling to space, exchange with the surface, and two between layers")},
      {longwave_net, port("lw_net", interfaces, flux, "net downward longwave flux")},
      {longwave_at_surface,
       port("lw_down_sfc", columns, flux, "downward longwave flux at the surface")},
      {shortwave_net, port("sw_net", interfaces, flux, "net downward shortwave flux")},
      {direct_at_surface, port("sw_direct_sfc", columns, flux, "the sun's beam at the surface")},
      {diffuse_at_surface,
       port("sw_diffuse_sfc", columns, flux, "downward diffuse shortwave flux at the surface")},
      {net_flux, port("flux", interfaces, flux, "net downward flux")},
      {heating, port("heating", layers, "K s-1", "radiative heating")},
      {condensates, port("PCLV", {"species", "level", "column"}, mass,
                         "cloud liquid, cloud ice, rain and snow")}};

  Port found = ports.at(field);
  if (field == surface_ratio) found.type = ElementType::float64;  // it reaches 1e107
  found.is_optional = field == aerosol;
  return found;
}

}  // namespace

Signature signature_of(std::initializer_list<Field> reads, std::initializer_list<Field> writes,
                       int slots) {
  Signature signature;
  for (const Field field : reads) signature.add(field, describe(field));
  for (const Field field : writes) {
    Port port = describe(field);
    port.access = Access::write;
    port.is_optional = true;
    signature.add(field, port);
  }
  if (slots > 0)
    signature.add(work, {.name = "scratch",
                         .access = Access::write,
                         .dimensions = {{"half_level", slots_dimension(slots), "column"}},
                         .type = ElementType::float64,
                         .is_scratch = true});
  return signature;
}

std::vector<FixedSize> fixed_sizes(int slots) {
  return {{"half_level", "level", 1},          {"lower_level", "level", 0}, {"region", "", regions},
          {"aerosol_type", "", aerosol_types}, {"lw_part", "", parts},      {"species", "", 5},
          {slots_dimension(slots), "", slots}};
}

}  // namespace taskrun::radiation
