#include "codelets/cloudsc/signature.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

namespace taskrun::cloudsc {

Port port_of(int field, Access access) {
  const std::vector<std::string> layers{"level", "column"};
  const std::vector<std::string> interfaces{"half_level", "column"};
  const std::vector<std::string> by_species{"species", "level", "column"};
  const std::vector<std::string> columns{"column"};
  const std::string mass = "kg kg-1";
  const std::string rate = "kg kg-1 s-1";
  const std::string flux = "kg m-2 s-1";

#define FIELD(name, dimensions, unit, ...)                            \
  {                                                                   \
    name, Port { #name, Access::read, dimensions, unit, __VA_ARGS__ } \
  }
  static const std::map<int, Port> ports{
      FIELD(PT, layers, "K", "temperature"),
      FIELD(PQ, layers, mass, "specific humidity"),
      FIELD(PA, layers, "1", "cloud fraction"),
      FIELD(PCLV, by_species, mass, "cloud liquid, cloud ice, rain and snow"),
      FIELD(TENDENCY_TMP_T, layers, "K s-1", "earlier tendency of temperature"),
      FIELD(TENDENCY_TMP_Q, layers, rate, "earlier tendency of humidity"),
      FIELD(TENDENCY_TMP_A, layers, "s-1", "earlier tendency of cloud fraction"),
      FIELD(TENDENCY_TMP_CLD, by_species, rate, "earlier tendency of the condensates"),
      FIELD(PAP, layers, "Pa", "pressure"),
      FIELD(PAPH, interfaces, "Pa", "pressure at interfaces"),
      FIELD(PVERVEL, layers, "Pa s-1", "vertical velocity"),
      FIELD(PHRSW, layers, "K s-1", "shortwave heating"),
      FIELD(PHRLW, layers, "K s-1", "longwave heating"),
      FIELD(PMFU, layers, flux, "convective updraught mass flux"),
      FIELD(PMFD, layers, flux, "convective downdraught mass flux"),
      FIELD(PLU, layers, mass, "condensate in the updraught"),
      FIELD(PLUDE_IN, layers, flux, "detrained condensate"),
      FIELD(PSNDE, layers, flux, "detrained snow"),
      FIELD(PSUPSAT, layers, mass, "supersaturation left by the previous step"),
      FIELD(PVFL, layers, rate, "turbulent tendency of cloud liquid"),
      FIELD(PVFI, layers, rate, "turbulent tendency of cloud ice"),
      FIELD(PLSM, columns, "1", "land fraction"),
      FIELD(LDCUM, columns, "1", "1 where convection is active", ElementType::integer),
      FIELD(KTYPE, columns, "1", "kind of convection, 0 for none", ElementType::integer),
      FIELD(TENDENCY_LOC_T, layers, "K s-1", "tendency of temperature"),
      FIELD(TENDENCY_LOC_Q, layers, rate, "tendency of humidity"),
      FIELD(TENDENCY_LOC_A, layers, "s-1", "tendency of cloud fraction"),
      FIELD(TENDENCY_LOC_CLD, by_species, rate,
            "tendency of cloud liquid, cloud ice, rain and snow"),
      FIELD(PCOVPTOT, layers, "1", "precipitation cover"),
      FIELD(PLUDE, layers, mass,
            "detrained condensate that was used; the input flux in the lowest and inactive layers"),
      FIELD(PRAINFRAC_TOPRFZ, columns, "1", "rain share at the top of the lowest refreezing layer"),
      FIELD(PFPLSL, interfaces, flux, "liquid precipitation flux"),
      FIELD(PFPLSN, interfaces, flux, "frozen precipitation flux"),
      FIELD(PFHPSL, interfaces, "W m-2", "enthalpy flux of liquid precipitation"),
      FIELD(PFHPSN, interfaces, "W m-2", "enthalpy flux of frozen precipitation"),
      FIELD(
          WATER_GAIN, layers, mass,
          "water from detrainment, old supersaturation and, above the active layers, the clean-up"),
      FIELD(WATER_CHANGE, by_species, mass, "change of the condensates over the step"),
      FIELD(PFSQLF, interfaces, flux, "budget flux of cloud liquid"),
      FIELD(PFSQIF, interfaces, flux, "budget flux of cloud ice"),
      FIELD(PFSQRF, interfaces, flux, "budget flux of rain"),
      FIELD(PFSQSF, interfaces, flux, "budget flux of snow"),
      FIELD(PFCQLNG, interfaces, flux, "clean-up flux of cloud liquid"),
      FIELD(PFCQNNG, interfaces, flux, "clean-up flux of cloud ice"),
      FIELD(PFCQRNG, interfaces, flux, "clean-up flux of rain"),
      FIELD(PFCQSNG, interfaces, flux, "clean-up flux of snow"),
      FIELD(PFSQLTUR, interfaces, flux, "turbulent flux of cloud liquid"),
      FIELD(PFSQITUR, interfaces, flux, "turbulent flux of cloud ice")};
#undef FIELD

  Port port = ports.at(field);
  if (field == PT) port.rule = {above_zero};
  if (field == PAP) port.rule = {above_zero, true};
  if (field == PAPH) port.rule = {{.min = 0}, true};
  // ECMWF's files have one PLUDE that is read and written. Two buffers let a step be repeated.
  if (field == PLUDE_IN) port.dataset = "PLUDE";
  port.access = access;
  port.is_optional = access == Access::write;
  return port;
}

namespace {

struct Fields {
  Access access;
  Field first;
  Field last = first;
};

Signature signature_of(std::initializer_list<Fields> runs) {
  Signature signature;
  for (const Fields& run : runs)
    for (int field = run.first; field <= run.last; ++field)
      signature.add(field, port_of(field, run.access));
  return signature;
}

enum Argument { time_step, first_active_level, first_constant };

}  // namespace

const Signature& scheme_signature() {
  static const Signature signature = signature_of({{Access::read, PT, PSUPSAT},
                                                   {Access::read, PLSM, KTYPE},
                                                   {Access::write, TENDENCY_LOC_T, WATER_CHANGE}});
  return signature;
}

const Signature& budget_signature() {
  static const Signature signature = signature_of({{Access::read, PT},
                                                   {Access::read, PA, TENDENCY_TMP_T},
                                                   {Access::read, TENDENCY_TMP_A, TENDENCY_TMP_CLD},
                                                   {Access::read, PAPH},
                                                   {Access::read, PVFL, PVFI},
                                                   {Access::read, PLUDE},
                                                   {Access::read, WATER_CHANGE},
                                                   {Access::write, PFSQLF, PFSQITUR}});
  return signature;
}

const Signature& fused_signature() {
  static const Signature signature = signature_of({{Access::read, PT, KTYPE},
                                                   {Access::write, TENDENCY_LOC_T, PFHPSN},
                                                   {Access::write, PFSQLF, PFSQITUR}});
  return signature;
}

const Signature& atmosphere_signature() {
  static const Signature signature = signature_of({{Access::write, PT, KTYPE}});
  return signature;
}

std::vector<FixedSize> fixed_sizes() {
  return {{"half_level", "level", 1}, {"species", "", species}};
}

std::vector<Parameter> parameters() {
  constexpr Range any{};
  constexpr Range not_negative{.min = 0};
  constexpr Range positive{.min = 0, .excludes_min = true};
  constexpr Range off{.min = 0, .max = 0};
  return {
    {"dt", std::nullopt, "time step, s", ValueType::real, positive},
        {"first_active_level", 15, "highest layer with clouds", ValueType::integer, {.min = 2}},
#define CLOUDSC_CONSTANT(member, dataset, value, range, unit, meaning) \
  {dataset, value, meaning, ValueType::real, range, true, unit},
#include "codelets/cloudsc/constants.inc"
#undef CLOUDSC_CONSTANT
        {"YRECLDP_NSSOPT",   1,      "ice supersaturation after Tompkins",
         ValueType::integer, {1, 1}, true},
        {"YRECLDP_LAERICESED", 0, "aerosol sets the fall of ice", ValueType::boolean, off, true}, {
      "YRECLDP_LAERICEAUTO", 0, "aerosol sets ice-to-snow", ValueType::boolean, off, true
    }
  };
}

std::string validate(const Call& call) {
  const std::int64_t levels = call.extents.front().rows;
  if (call.arguments[first_active_level] <= static_cast<double>(levels)) return "";
  return fmt::format("first_active_level (YRECLDP_NCLDTOP) is {}, but there are only {} levels",
                     call.arguments[first_active_level], levels);
}

template <class Real>
Constants<Real> constants_from(std::span<const double> arguments) {
  Constants<double> exact{};
  Constants<Real> c{};
  size_t next = first_constant;
#define CLOUDSC_CONSTANT(member, ...) \
  c.member = static_cast<Real>(exact.member = arguments[next++]);
#include "codelets/cloudsc/constants.inc"
#undef CLOUDSC_CONSTANT

  const double dt = arguments[time_step];
  const auto set = [](Real& member, double value) { member = static_cast<Real>(value); };
  const auto autoconversion = [&](double droplets) {
    return 1.5 * dt * exact.autoconversion * std::pow(droplets, exact.droplet_exponent);
  };
  c.first_active = static_cast<int>(arguments[first_active_level]) - 1;
  set(c.dt, dt);
  set(c.per_dt, 1 / dt);
  set(c.dt_gravity, dt * exact.gravity);
  set(c.per_dt_gravity, 1 / (dt * exact.gravity));
  set(c.per_gravity, 1 / exact.gravity);
  set(c.per_r_vapour, 1 / exact.r_vapour);
  set(c.kappa, exact.r_dry / exact.heat_capacity);
  set(c.vapour_to_dry, exact.r_vapour / exact.r_dry);
  set(c.koop_share, dt / exact.koop_time);
  set(c.per_top_depth, 1 / exact.top_depth);
  set(c.per_snow_scale, 1 / exact.snow_scale);
  set(c.melting_share, dt / exact.melting_time);
  set(c.per_fusion_warming, 1 / (exact.sublimation_warming - exact.vaporisation_warming));
  set(c.land_autoconversion, autoconversion(exact.land_droplets));
  set(c.sea_autoconversion, autoconversion(exact.sea_droplets));
  set(c.log_reference_density, std::log(exact.reference_density));
  return c;
}

template Constants<float> constants_from(std::span<const double>);
template Constants<double> constants_from(std::span<const double>);

}  // namespace taskrun::cloudsc
