#pragma once

namespace taskrun {
namespace radiation {

// signature.cpp gives each its name in graphs, its shape, unit and meaning. Layers count from 1 in
// the formulas, and interface l lies below layer l, so layer l is row l - 1 of a field of layers.
// Fields "with layer 0" have a first row for the air above the top.
enum Field {
  interface_pressure,
  pressure,
  thickness,
  temperature,
  humidity,
  gas_constant,
  heat_capacity,
  carbon_dioxide_ratio,
  ozone_ratio,  // with layer 0
  cloud_fraction,
  cloud_liquid,
  cloud_ice,
  aerosol,
  surface_temperature,
  emissivity,
  diffuse_albedo,
  direct_albedo,
  sun_height,

  depth_down,  // these four with layer 0
  depth_up,
  depth_to_space,
  depth_to_surface,
  depth_local,
  surface_ratio,
  clear_exchange,
  planck_matrix,
  planck_slope_matrix,
  beam_depth,  // with layer 0
  diffuse_depth,

  longwave_absorption,  // these six for the clear region, then for the cloudy one
  longwave_backscatter,
  shortwave_absorption,
  shortwave_scattering,
  shortwave_backscatter,
  shortwave_upscatter,

  longwave_parts,
  longwave_net,
  longwave_at_surface,
  shortwave_net,
  direct_at_surface,
  diffuse_at_surface,
  net_flux,
  heating,

  condensates,
  work,
  field_count
};

enum Region { clear, cloudy, regions };

// The rows of `longwave_parts`: each is a flux at the interfaces.
enum Part { to_space, with_surface, least_between_layers, most_between_layers, parts };

}  // namespace radiation
}  // namespace taskrun
