// The load and store stages of a streaming kernel. It has one of each for every bank that it uses.
#pragma once

#include "devices/fpga/chip/word.hpp"

namespace taskrun {
namespace chip {

enum class Mover { load, store };

// Calls transfer(tap, the word's index in its buffer), in bursts, in the order in which the
// compute stage needs or gives the words.
template <Mover mover, class Site, class Transfer>
TASKRUN_INLINE void move(const Site& site, const Launch& launch, int bank, Transfer transfer) {
  const Build build = site.build();
  const int taps = mover == Mover::load ? build.inputs : build.outputs;
  for (std::int64_t pass = launch.first_column(); pass < launch.end_column(); pass += build.span) {
    const std::int64_t end = pass + launch.columns_from(pass, build.span);
    for (int step = 0; step < build.steps; ++step) {
      for (std::int64_t column = pass, count = 0; column < end; column += count) {
        const std::int64_t block = column / launch.width;
        const std::int64_t within = column % launch.width;
        count = end - column < launch.width - within ? end - column : launch.width - within;
        if (count > burst_columns) count = burst_columns;
        for (int index = 0; index < taps; ++index) {
          TASKRUN_HLS(UNROLL)
          const Tap tap = mover == Mover::load ? site.input(index) : site.output(index);
          const int row = tap.row_at(step);
          if (tap.bank != bank || row < 0) continue;
          const int lanes = lanes_of(tap.element);
          const std::int64_t first =
              ((block * tap.buffer_rows + row) * launch.width + within) / lanes;
          for (std::int64_t word = 0; word < count / lanes; ++word) {
            TASKRUN_HLS(PIPELINE II = 1)
            transfer(index, first + word);
          }
        }
      }
    }
  }
}

}  // namespace chip
}  // namespace taskrun
