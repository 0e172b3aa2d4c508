// The tables of ACRANEB2. Each struct holds nothing but numbers of its type.
#pragma once

namespace taskrun {
namespace radiation {

enum Absorber { water, carbon_dioxide, ozone, absorbers };
constexpr int aerosol_types = 6;
constexpr int ozone_points = 80;

// Triples are the coefficients of a quadratic in temperature; `h` is one in pressure.
template <class Real>
struct Gas {
  Real a[3], b[3];   // line strength, and strength over width: c0 (1 + c1 T) / (1 + c2 T)
  Real alpha, dsat;  // broadband saturation
  Real dfit, f[3], g[6][3], h[3];  // the corrective fits
  Real voigt;

  Real per_dsat = 1 / dsat;
  Real dsat_per_alpha = dsat / alpha;
};

template <class Real>
struct GasTable {
  Gas<Real> gas[absorbers];
  // Longwave only. Water and ozone overlap at random, and need no fit.
  Real continuum[5]{};
  Real overlap[2][4]{};  // of each gas with the next
};

// Five numbers are a ratio of quadratics in the logarithm of the particles' size.
template <class Real>
struct Phase {
  Real size[5];  // least, most, and a power law in the water content
  Real absorption[5], scattering[5], asymmetry[5];
  Real saturation[6]{};  // shortwave only
};

template <class Real>
struct Particles {
  Phase<Real> phase[2];  // liquid and ice
  Real absorption[aerosol_types], scattering[aerosol_types], backscatter[aerosol_types];
  Real upscatter[aerosol_types]{};  // shortwave only
};

template <class Real>
struct OzoneProfile {
  Real pressure[ozone_points], ratio[ozone_points];
};

// The longwave tables are weighted by the Planck function and by its slope in temperature.
extern const GasTable<double> shortwave_gases, planck_gases, planck_slope_gases;
extern const Particles<double> shortwave_particles, longwave_particles;
extern const OzoneProfile<double> standard_ozone;

}  // namespace radiation
}  // namespace taskrun
