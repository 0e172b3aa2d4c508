#include "devices/fpga/traced.hpp"

#include <algorithm>

namespace taskrun {

Tally& Tally::current() {
  thread_local Tally tally;
  return tally;
}

int Tally::operate(Delay delay, int a, int b) {
  ++current().operations;
  return decide(delay, a, b);
}

int Tally::decide(Delay delay, int a, int b, int c) {
  const int ready = std::max({a, b, c}) + delay;
  int& longest = current().longest_path;
  longest = std::max(longest, ready);
  return ready;
}

bool Tally::branch() {
  Tally& tally = current();
  tally.coin = tally.coin * 1664525 + 1013904223;
  return tally.branches == Branches::mixed ? tally.coin >> 31 != 0
                                           : tally.branches == Branches::taken;
}

}  // namespace taskrun
