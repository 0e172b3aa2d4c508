#pragma once

namespace taskrun {
namespace cloudsc {

constexpr double tiny = 1e-14;  // the scheme's threshold for "nothing", in both precisions

template <class Real>
struct Constants {
  int first_active;  // counted from 0
  Real dt;           // s

#define CLOUDSC_CONSTANT(member, ...) Real member;
#include "codelets/cloudsc/constants.inc"
#undef CLOUDSC_CONSTANT

  // Combinations that no level changes, worked out once in double precision.
  Real per_dt;
  Real dt_gravity;
  Real per_dt_gravity;
  Real per_gravity;
  Real per_r_vapour;
  Real kappa;          // r_dry / heat_capacity
  Real vapour_to_dry;  // r_vapour / r_dry
  Real koop_share;     // dt / koop_time
  Real per_top_depth;
  Real per_snow_scale;
  Real melting_share;        // dt / melting_time
  Real per_fusion_warming;   // 1 / (sublimation_warming - vaporisation_warming)
  Real land_autoconversion;  // 1.5 dt autoconversion droplets^droplet_exponent
  Real sea_autoconversion;
  Real log_reference_density;
};

}  // namespace cloudsc
}  // namespace taskrun
