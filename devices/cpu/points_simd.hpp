// The points pattern on a CPU. Only for files compiled once per instruction set.
#pragma once

#include "devices/patterns/points.hpp"

namespace taskrun {

template <Isa isa, class Body>
void run_points_on_cpu(const Body& shared, std::int64_t count, Stream) {
  const Body body = shared;
#pragma omp simd
  for (std::int64_t index = 0; index < count; ++index) body(index);
}

}  // namespace taskrun

#define TASKRUN_POINTS_ON_CPU(Body)                                                            \
  template void run_points_on_cpu<Isa::TASKRUN_ISA>(const Body<float>&, std::int64_t, Stream); \
  template void run_points_on_cpu<Isa::TASKRUN_ISA>(const Body<double>&, std::int64_t, Stream)
