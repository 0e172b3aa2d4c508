#include "graphs/circuit.hpp"

#include <fmt/format.h>

namespace taskrun {

std::string Circuit::wiring() const {
  std::string text = fmt::format("{} {} {} {} {} [{}] {}", pattern, build.levels, build.steps,
                                 build.span, build.store, fmt::join(places, " "), obstacle);
  for (const std::vector<Tap>* taps : {&inputs, &outputs}) {
    text += " |";
    for (const Tap& tap : *taps)
      text += fmt::format(" {}:{}:{}:{}:{}:{}", tap.port, tap.slot, tap.buffer_rows, tap.first_row,
                          tap.rows, tap.first_step);
  }
  return text;
}

}  // namespace taskrun
