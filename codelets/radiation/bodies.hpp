// The stages of ACRANEB2, as profile bodies.
#pragma once

#include "codelets/radiation/coupling.hpp"
#include "codelets/radiation/exchange.hpp"
#include "codelets/radiation/longwave.hpp"
#include "codelets/radiation/optics.hpp"
#include "codelets/radiation/paths.hpp"
#include "codelets/radiation/shortwave.hpp"

#define TASKRUN_EACH_RADIATION_BODY(APPLY) \
  APPLY(radiation::LongwavePaths);         \
  APPLY(radiation::Exchange);              \
  APPLY(radiation::ShortwavePaths);        \
  APPLY(radiation::LongwaveOptics);        \
  APPLY(radiation::ShortwaveOptics);       \
  APPLY(radiation::LongwaveSolver);        \
  APPLY(radiation::LongwaveNet);           \
  APPLY(radiation::ShortwaveSolver);       \
  APPLY(radiation::Heating);               \
  APPLY(radiation::Air);                   \
  APPLY(radiation::CloudWater)
