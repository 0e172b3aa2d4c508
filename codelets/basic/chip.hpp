// The basic codelets' HLS source.
#pragma once

#include "codelets/basic/elementwise.hpp"
#include "codelets/basic/sums.hpp"
#include "devices/fpga/chip/points.hpp"

namespace taskrun {
namespace basic {

// `levels` is the rows.
template <class Real, Result kind>
struct BlockSumsOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site& site, const chip::Launch& launch, const Real* x,
                                 const Real* y, double* sums) {
    BlockSums<Real>{x, y, sums, site.build().levels, launch.points, launch.width, kind}.run(
        launch.first_block, launch.end_block);
  }

  template <class Site>
  static TASKRUN_INLINE void run(const Site& site, const chip::Launch& launch, const Real* x,
                                 double* sums) {
    run(site, launch, x, x, sums);
  }
};

template <class Real, Result kind>
struct TotalOnChip {
  template <class Site>
  static TASKRUN_INLINE void run(const Site&, const chip::Launch& launch, const double* sums,
                                 Real* result) {
    Total<Real>{sums, launch.points, result, kind}.run();
  }
};

}  // namespace basic
}  // namespace taskrun
