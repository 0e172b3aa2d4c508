// What the planner and the emulator know of an optical coprocessor. scheduler/platform.proto
// explains each setting, and says which defaults are assumed.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

namespace taskrun {

struct Optics {
  enum class Filter { two_panels, one_panel, binary, ideal };  // as in the schema

  std::vector<std::string> processors{"4f", "astigmatic", "2f"};
  bool has_uniform_filter = false;  // in the astigmatic processor
  int panel_width = 2048;
  int panel_height = 1080;
  int most_tiles = 0;  // 0: as many as fit
  double input_hertz = 100;
  double filter_hertz = 100;
  double filter_cache_bytes = 1e9;

  int input_levels = 256;  // 0: continuous
  Filter filter = Filter::two_panels;
  int filter_levels = 256;
  std::vector<std::complex<double>> curve{};  // of one panel; empty: the assumed one
  bool searches = true;
  double crosstalk = 0;
  double aberration = 0;
  int annealing_steps = 1500;

  int camera_bits = 12;  // 0: continuous
  double camera_noise = 0.001;
  int camera_samples = 1;
  std::uint32_t seed = 0;

  static constexpr int curve_levels = 256;
};

// What an optical implementation would do for one call, on some optics.
struct OpticalWork {
  std::string obstacle{};  // why it cannot; the rest then has no meaning
  double error = 0;
  int tiles = 1;                // fields that a frame shows side by side
  double advantage = 1;         // the share of its lead over an FFT that remains with those tiles
  double frames = 0;            // for each set of tiles
  bool changes_filter = false;  // between frames

  // Both are spent once in a run, or in each launch if the filter is made of the task's data.
  double calibration_frames = 0;
  double filter_bytes = 0;
  bool is_filter_data = false;
};

// That work for one task on one device.
struct OpticalOption : OpticalWork {
  std::string device;
  int variant;
  double fields;
  double runs;   // of the task, at most
  double hertz;  // of the slowest panel that changes between frames
  double link_rate;
  double cached_bytes;  // of the filters
};

}  // namespace taskrun
