#pragma once

#include "codelets/spectral/ellipse.hpp"
#include "codelets/spectral/extension.hpp"
#include "codelets/spectral/harmonics.hpp"

// Applies one of the rows pattern's macros to each body.
#define TASKRUN_SPECTRAL_BODIES(ON_DEVICE) \
  ON_DEVICE(spectral::Scale);              \
  ON_DEVICE(spectral::Northward);          \
  ON_DEVICE(spectral::Eastward);           \
  ON_DEVICE(spectral::Wind);               \
  ON_DEVICE(spectral::Vorticity);          \
  ON_DEVICE(spectral::AreaGradient);       \
  ON_DEVICE(spectral::AreaLaplacian);      \
  ON_DEVICE(spectral::AreaVorticity);      \
  ON_DEVICE(spectral::AreaWind);           \
  ON_DEVICE(spectral::Sweep)
