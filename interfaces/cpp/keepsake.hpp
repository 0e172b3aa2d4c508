// A buffer's values on their way from one plan to the next.
#pragma once

#include "interfaces/cpp/host_array.hpp"

namespace taskrun {

class Keepsake {
 public:
  Keepsake(const Problem& problem, int buffer)
      : extent_(problem.own_extent(buffer)),
        width_(problem.buffers[buffer].is_fields ? 1 : extent_.points),
        type_(problem.buffers[buffer].type),
        precision_(problem.precision),
        bytes_(extent_.rows * extent_.points * problem.element_bytes(buffer)) {}

  [[nodiscard]] Located located() {
    return {{bytes_.data(), {extent_.rows, extent_.points, width_}, type_, precision_}};
  }

  // Takes on the problem's precision. False if the buffer has another shape there.
  bool adapt_to(const Problem& problem, int buffer) {
    const Extent extent = problem.own_extent(buffer);
    if (extent.rows != extent_.rows || extent.points != extent_.points) return false;
    if (problem.precision == precision_) return true;
    Keepsake converted(problem, buffer);
    located().view.visit([&](const auto* from) {
      converted.located().view.visit(
          [&](auto* to) { std::copy_n(from, extent.rows * extent.points, to); });
    });
    *this = std::move(converted);
    return true;
  }

 private:
  Extent extent_;
  std::int64_t width_;
  ElementType type_;
  Precision precision_;
  std::vector<std::byte> bytes_;
};

}  // namespace taskrun
