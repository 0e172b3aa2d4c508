// How an FPGA kernel is wired. The planner, the simulated card and exported kernels share it, so it
// is C++14.
#pragma once

namespace taskrun {

constexpr int word_bytes = 64;
// Columns that fill whole words, whatever their type. Streaming kernels move no fewer.
constexpr int bunch = 16;
constexpr int burst_columns = 256;
// Between a kernel's load, compute and store stages: two bursts.
constexpr int mover_depth = 2 * burst_columns * 8 / word_bytes;

enum class Element { float32, float64, int32 };

constexpr int lanes_of(Element element) { return element == Element::float64 ? 8 : 16; }

// Some rows of a port, as one stream of words. A kernel takes its columns in passes, and a pass in
// steps. Each step moves one row of each tap that is under way, for all columns of the pass.
struct Tap {
  static constexpr int on_chip = -1;

  int port;
  int slot;  // where the pattern keeps its values
  Element element;
  int buffer_rows;
  int first_row;
  int rows;
  int first_step;
  int bank;  // that it is loaded from or stored to

  // Of the buffer, or -1.
  constexpr int row_at(int step) const {
    return step >= first_step && step < first_step + rows ? first_row + step - first_step : -1;
  }
  constexpr int step_of(int row) const { return first_step + row - first_row; }
};

// What a kernel is built for.
struct Build {
  int levels;
  int steps;
  int span;     // columns of a pass
  int latency;  // cycles from one step of a column to its next
  int copies;   // columns that enter in a cycle
  int store;    // values in the pattern's own memory on the chip
  int inputs, outputs, places;
};

}  // namespace taskrun
