// The rows pattern: an element in each cycle, straight from and to memory.
#pragma once

#include "devices/fpga/chip/word.hpp"

namespace taskrun {
namespace chip {

template <class Body>
TASKRUN_INLINE void run_rows(const Body& body, const Launch& launch) {
  for (std::int64_t field = launch.first_block; field < launch.end_block; ++field) {
    for (int row = 0; row < body.rows; ++row) {
      const int length = body.length(row);
      for (int index = 0; index < length; ++index) {
        TASKRUN_HLS(PIPELINE II = 1)
        body(field, row, index);
      }
    }
  }
}

}  // namespace chip
}  // namespace taskrun
