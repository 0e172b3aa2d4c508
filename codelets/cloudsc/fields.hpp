#pragma once

namespace taskrun {
namespace cloudsc {

enum Species { liquid, ice, rain, snow, vapour };
constexpr int condensates = 4;
constexpr int species = 5;

// ECMWF's names. signature.cpp gives each its shape, unit and meaning.
enum Field {
  PT,
  PQ,
  PA,
  PCLV,
  TENDENCY_TMP_T,
  TENDENCY_TMP_Q,
  TENDENCY_TMP_A,
  TENDENCY_TMP_CLD,
  PAP,
  PAPH,
  PVERVEL,
  PHRSW,
  PHRLW,
  PMFU,
  PMFD,
  PLU,
  PLUDE_IN,
  PSNDE,
  PSUPSAT,
  PVFL,
  PVFI,
  PLSM,
  LDCUM,
  KTYPE,

  TENDENCY_LOC_T,
  TENDENCY_LOC_Q,
  TENDENCY_LOC_A,
  TENDENCY_LOC_CLD,
  PCOVPTOT,
  PLUDE,
  PRAINFRAC_TOPRFZ,
  PFPLSL,
  PFPLSN,
  PFHPSL,
  PFHPSN,

  WATER_GAIN,    // for a model's own budget
  WATER_CHANGE,  // from the scheme to its budget

  PFSQLF,
  PFSQIF,
  PFSQRF,
  PFSQSF,
  PFCQLNG,
  PFCQNNG,
  PFCQRNG,
  PFCQSNG,
  PFSQLTUR,
  PFSQITUR,

  field_count
};

}  // namespace cloudsc
}  // namespace taskrun
