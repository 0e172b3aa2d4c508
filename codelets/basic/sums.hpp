// Sums of products in double precision and in one order on every device: each block is summed in
// `block_lanes` interleaved lanes, the blocks' sums in `total_lanes`, and lanes are folded in
// halves.
#pragma once

#include <cmath>
#include <cstdint>

#include "devices/patterns/inline.hpp"

namespace taskrun {
namespace basic {

constexpr int block_lanes = 32;
constexpr int total_lanes = 1024;

// What a total gives. The largest is of magnitudes, and NaN if any is.
enum class Result { sum, root, largest };

TASKRUN_INLINE double joined(Result result, double a, double b) {
  return result != Result::largest ? a + b : b > a || b != b ? b : a;
}

TASKRUN_INLINE double fold(Result result, double* lanes, int count) {
  for (int half = count / 2; half > 0; half /= 2)
    for (int lane = 0; lane < half; ++lane)
      lanes[lane] = joined(result, lanes[lane], lanes[lane + half]);
  return lanes[0];
}

template <class Real>
struct BlockSums {
  const Real* x;  // these three point at block 0
  const Real* y;
  double* sums;
  std::int64_t rows, points, width;
  Result kind;

  // Adds to `count` neighbouring lanes, from `first_lane` on. It leaves out the padding.
  template <int count>
  TASKRUN_INLINE void accumulate(std::int64_t block, int first_lane, double (&lanes)[count]) const {
    if (kind == Result::largest)
      accumulate_as<Result::largest>(block, first_lane, lanes);
    else
      accumulate_as<Result::sum>(block, first_lane, lanes);
  }

  template <Result result, int count>
  TASKRUN_INLINE void accumulate_as(std::int64_t block, int first_lane,
                                    double (&lanes)[count]) const {
    const std::int64_t left = points - block * width;
    const std::int64_t valid = left < width ? left : width;
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t start = (block * rows + row) * width;
      const auto add = [&](int lane, std::int64_t point) {
        const auto value = static_cast<double>(x[start + point]);
        lanes[lane] =
            joined(result, lanes[lane],
                   result == Result::largest ? std::fabs(value)
                                             : value * static_cast<double>(y[start + point]));
      };
      std::int64_t point = first_lane;
      for (; point + count <= valid; point += block_lanes)
        for (int lane = 0; lane < count; ++lane) add(lane, point + lane);
      for (int lane = 0; point + lane < valid; ++lane) add(lane, point + lane);
    }
  }

  // On one thread, or one pipeline.
  TASKRUN_INLINE void run(std::int64_t first_block, std::int64_t end_block) const {
    for (std::int64_t block = first_block; block < end_block; ++block) {
      double lanes[block_lanes] = {};
      accumulate(block, 0, lanes);
      sums[block] = fold(kind, lanes, block_lanes);
    }
  }
};

template <class Real>
struct Total {
  const double* sums;
  std::int64_t count;
  Real* result;
  Result kind;

  TASKRUN_INLINE double lane(int index) const {
    double sum = 0;
    for (std::int64_t i = index; i < count; i += total_lanes) sum = joined(kind, sum, sums[i]);
    return sum;
  }
  TASKRUN_INLINE void finish(double sum) const {
    *result = static_cast<Real>(kind == Result::root ? std::sqrt(sum) : sum);
  }

  // The same.
  TASKRUN_INLINE void run() const {
    int used = 1;  // the other lanes would add zeros
    while (used < total_lanes && used < count) used *= 2;
    double lanes[total_lanes];
    for (int index = 0; index < used; ++index) lanes[index] = lane(index);
    finish(fold(kind, lanes, used));
  }
};

}  // namespace basic
}  // namespace taskrun
