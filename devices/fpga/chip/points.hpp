// The points pattern. Body::over(x, y, argument) gives the body for its last two ports, which are
// the same if it has one.
#pragma once

#include "devices/fpga/chip/word.hpp"

namespace taskrun {
namespace chip {

// A word in each cycle. A step is a row, and a tap's slot is 0 for x and 1 for y.
template <class Body, class Real>
struct Points {
  using Constants = Real;

  template <class Site, class Take, class Give>
  static TASKRUN_INLINE void run(const Site& site, const Launch& launch, Real argument, Take take,
                                 Give give) {
    constexpr Element element =
        sizeof(Real) == sizeof(double) ? Element::float64 : Element::float32;
    constexpr int lanes = lanes_of(element);
    const Build build = site.build();
    for (std::int64_t pass = launch.first_column(); pass < launch.end_column();
         pass += build.span) {
      for (int row = 0; row < build.steps; ++row) {
        for (int column = 0; column < launch.columns_from(pass, build.span); column += lanes) {
          TASKRUN_HLS(PIPELINE II = 1)
          Real values[2][lanes] = {};
          for (int index = 0; index < build.inputs; ++index) {
            const Word word = take(index);
            for (int lane = 0; lane < lanes; ++lane)
              values[site.input(index).slot][lane] = unpack<Real>(word, element, lane);
          }
          Word word = {};
          for (int lane = 0; lane < lanes; ++lane) {
            Body::over(values[0], values[1], argument)(lane);
            pack(word, element, lane, values[1][lane]);
          }
          if (build.outputs > 0) give(0, row, word);
        }
      }
    }
  }
};

// For scalars and whole fields, whose blocks do not start on words. `levels` is a block's elements.
template <class Body, class Real>
struct AddressedPoints {
  template <class Site>
  static TASKRUN_INLINE void run(const Site& site, const Launch& launch, const Real* argument,
                                 const Real* x, Real* y) {
    const Body body = Body::over(x, y, *argument);
    const std::int64_t elements = site.build().levels;
    for (std::int64_t at = launch.first_block * elements; at < launch.end_block * elements; ++at) {
      TASKRUN_HLS(PIPELINE II = 1)
      body(at);
    }
  }

  template <class Site>
  static TASKRUN_INLINE void run(const Site& site, const Launch& launch, const Real* argument,
                                 Real* y) {
    run(site, launch, argument, y, y);
  }
};

}  // namespace chip
}  // namespace taskrun
