// The rows pattern on a CPU. Only for files compiled once per instruction set.
#pragma once

#include "devices/patterns/rows.hpp"

namespace taskrun {

template <Isa isa, class Body>
void run_rows_on_cpu(const Body& shared, BlockRange fields, BlockRange rows, Stream) {
  const Body body = shared;
  for (std::int64_t field = fields.first; field < fields.end; ++field) {
    for (auto row = static_cast<int>(rows.first); row < rows.end; ++row) {
      const int length = body.length(row);
#pragma omp simd
      for (int index = 0; index < length; ++index) body(field, row, index);
    }
  }
}

}  // namespace taskrun

#define TASKRUN_ROWS_ON_CPU(Body)                                                              \
  template void run_rows_on_cpu<Isa::TASKRUN_ISA>(const Body<float>&, BlockRange, BlockRange,  \
                                                  Stream);                                     \
  template void run_rows_on_cpu<Isa::TASKRUN_ISA>(const Body<double>&, BlockRange, BlockRange, \
                                                  Stream)
