#include "devices/patterns/strip_walk.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace taskrun::mesh {

std::shared_ptr<const ResidentStrips> ResidentStrips::on(Device& device, Grid grid, Sizes sizes) {
  const StripShape shape = StripShape::of(*MedianDual::of(grid), sizes);
  return device.shared(fmt::format("strips {} {} {}", grid.name(), sizes.levels, shape.rings),
                       [&] { return std::make_shared<ResidentStrips>(device, grid, shape); });
}

ResidentStrips::ResidentStrips(Device& device, Grid grid, const StripShape& shape)
    : dual_(MedianDual::of(grid)), shape_(shape), tables_(device) {
  Strips strips(*dual_, shape);
  first_rings_ = strips.first_rings;
  resident_first_rings_ = tables_.add(std::move(strips.first_rings));
  seats_ = tables_.add(std::move(strips.seats));
}

std::int64_t ResidentStrips::strips_before(std::int64_t ring) const {
  return std::ranges::lower_bound(first_rings_, ring) - first_rings_.begin();
}

}  // namespace taskrun::mesh
