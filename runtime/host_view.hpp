#pragma once

#include <cstddef>
#include <cstdint>

#include "graphs/blocks.hpp"
#include "graphs/codelet.hpp"

namespace taskrun {

// A buffer in host memory, in the blocked layout.
struct HostView {
  std::byte* data;
  BlockLayout layout;
  ElementType type;
  Precision precision;

  // Calls `use` with a pointer of the elements' own type.
  template <class Use>
  auto visit(const Use& use) const {
    if (type == ElementType::integer) return use(reinterpret_cast<std::int32_t*>(data));
    if (element_bytes(type, precision) == sizeof(float)) return use(reinterpret_cast<float*>(data));
    return use(reinterpret_cast<double*>(data));
  }
};

}  // namespace taskrun
