// What the simulator says of a plan. A run records its events in the same form.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "scheduler/cost_model.hpp"
#include "scheduler/goal.hpp"

namespace taskrun {

// As a device sees it.
enum Direction { inward, outward };

// A part of a buffer's storage, which rotation may have given another name.
struct Claim {
  int storage;
  int part;
  Access access;
};

struct Event {
  enum class Kind { run, move, exchange };

  Kind kind;
  int device;
  Direction direction = inward;  // of a move
  double start = 0, end = 0;
  double joules = 0;  // above idle, with those of the host's driver
  double bytes = 0;   // moved
  int stage = -1;     // -1 for a move, or where it sums up a loop's later iterations
  int segment = -1;
  bool is_summary = false;
  std::vector<Claim> parts{};  // that a predicted move carries
};

struct DeviceTotals {
  struct Traffic {
    double seconds = 0;
    double bytes = 0;
    double copies = 0;
  };

  double busy_seconds = 0;
  double memory_bytes = 0;           // that its tasks read and write
  double joules = 0;                 // above idle, with its link's
  std::array<Traffic, 2> traffic{};  // by direction
};

// Of one stage on one device.
struct StageTotals {
  double passes = 0;
  double link_seconds = 0;  // of the copies that it brings about
};

struct Prediction : Outcome {
  std::vector<DeviceTotals> devices{};
  std::map<std::pair<int, int>, StageTotals> fpga_stages{};  // by stage and device
  Estimate exchanged{};                                      // with other ranks; the bytes are sent

  [[nodiscard]] double bytes_moved() const {
    double bytes = 0;
    for (const DeviceTotals& device : devices)
      bytes += device.traffic[inward].bytes + device.traffic[outward].bytes;
    return bytes;
  }
};

}  // namespace taskrun
