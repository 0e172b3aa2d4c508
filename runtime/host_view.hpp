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
  // Those that are there; `data` is where block 0 would be.
  BlockRange blocks{0, layout.blocks()};

  [[nodiscard]] std::int64_t block_bytes() const {
    return layout.block_elements() * element_bytes(type, precision);
  }
  [[nodiscard]] BlockRange points() const {
    return BlockRange{blocks.first * layout.width, blocks.end * layout.width}.within(
        {0, layout.points});
  }
  // As if its blocks were all.
  [[nodiscard]] HostView alone() const {
    return {data + blocks.first * block_bytes(),
            {layout.rows, points().size(), layout.width},
            type,
            precision};
  }

  // Calls `use` with a pointer of the elements' own type.
  template <class Use>
  auto visit(const Use& use) const {
    if (type == ElementType::integer) return use(reinterpret_cast<std::int32_t*>(data));
    if (element_bytes(type, precision) == sizeof(float)) return use(reinterpret_cast<float*>(data));
    return use(reinterpret_cast<double*>(data));
  }

  // Calls `use` with each value of these blocks, without the padding.
  template <class Use>
  void for_each_value(BlockRange some, const Use& use) const {
    visit([&](const auto* values) {
      for (std::int64_t block = some.first; block < some.end; ++block) {
        const std::int64_t points = std::min(layout.width, layout.points - block * layout.width);
        const std::int64_t runs = points == layout.width ? 1 : layout.rows;
        const std::int64_t length = points == layout.width ? layout.block_elements() : points;
        for (std::int64_t run = 0; run < runs; ++run)
          std::for_each_n(values + block * layout.block_elements() + run * layout.width, length,
                          use);
      }
    });
  }
};

}  // namespace taskrun
