// The HLS source of the operators, which all are on the rows pattern.
#pragma once

#include "codelets/spectral/ellipse.hpp"
#include "codelets/spectral/extension.hpp"
#include "codelets/spectral/harmonics.hpp"
#include "devices/fpga/chip/rows.hpp"

namespace taskrun {
namespace spectral {

template <class Body, class Real>
struct TriangleOnChip {
  template <class Site, class... Ports>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch& launch,
                                 const TriangleShape* shape, const Real* by_degree,
                                 const Real* epsilons, Ports*... ports) {
    Real* const all[] = {ports...};
    chip::run_rows(shape->body<Body>(by_degree, epsilons, all), launch);
  }
};

template <class Body, class Real>
struct EllipseOnChip {
  template <class Site, class... Ports>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch& launch, const EllipseShape* shape,
                                 const int* starts, Ports*... ports) {
    Real* const all[] = {ports...};
    chip::run_rows(shape->body<Body>(starts, all, sizeof...(ports)), launch);
  }
};

struct WavesShape {
  int rows;
  std::int64_t field_waves;
};

template <class Real>
struct EastwardOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch& launch, const WavesShape* shape,
                                 const FourierRow* layout, const Real* factors, const Real* from,
                                 Real* to) {
    chip::run_rows(Eastward<Real>{shape->rows, layout, factors, shape->field_waves, from, to},
                   launch);
  }
};

template <class Real>
struct ExtensionOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch& launch,
                                 const Extension* extension, Real* inner, Real* whole,
                                 Real* scratch) {
    Extension(*extension).fill(inner, whole, scratch, [&](const Sweep<Real>& sweep) {
      chip::run_rows(sweep, launch);
    });
  }
};

}  // namespace spectral
}  // namespace taskrun
