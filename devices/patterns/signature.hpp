#pragma once

#include <vector>

#include "graphs/codelet.hpp"

namespace taskrun {

// A codelet's ports, and the body's field for each. The first has a row for each level.
struct Signature {
  std::vector<int> fields;
  std::vector<Port> ports;

  void add(int field, Port port) {
    fields.push_back(field);
    ports.push_back(std::move(port));
  }
};

}  // namespace taskrun
