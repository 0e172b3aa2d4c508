// Bodies of the basic codelets on the points pattern.
#pragma once

#include <cstdint>

#include "devices/patterns/inline.hpp"

namespace taskrun {
namespace basic {

template <class Real>
struct Fill {
  Real* y;
  Real value;
  static Fill over(const Real*, Real* y, Real value) { return {y, value}; }
  TASKRUN_INLINE void operator()(std::int64_t i) const { y[i] = value; }
};

template <class Real>
struct Copy {
  const Real* x;
  Real* y;
  static Copy over(const Real* x, Real* y, Real) { return {x, y}; }
  TASKRUN_INLINE void operator()(std::int64_t i) const { y[i] = x[i]; }
};

template <class Real>
struct Axpy {
  const Real* x;
  Real* y;
  Real alpha;
  static Axpy over(const Real* x, Real* y, Real alpha) { return {x, y, alpha}; }
  TASKRUN_INLINE void operator()(std::int64_t i) const { y[i] += alpha * x[i]; }
};

}  // namespace basic
}  // namespace taskrun
