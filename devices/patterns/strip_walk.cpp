#include "devices/patterns/strip_walk.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace taskrun::mesh {

std::shared_ptr<const ResidentStrips> ResidentStrips::on(Device& device, Grid grid, int rim,
                                                         Sizes sizes) {
  const StripShape shape = StripShape::of(*MedianDual::of(grid), rim, sizes);
  return device.shared(
      fmt::format("strips {} {} {} {}", grid.name(), rim, sizes.levels, shape.rings),
      [&] { return std::make_shared<ResidentStrips>(device, grid, shape); });
}

ResidentStrips::ResidentStrips(Device& device, Grid grid, const StripShape& shape)
    : dual_(MedianDual::of(grid)), shape_(shape), tables_(device) {
  Strips strips(*dual_, shape);
  first_rings_ = strips.first_rings;
  resident_first_rings_ = tables_.add(std::move(strips.first_rings));
  seats_ = tables_.add(std::move(strips.seats));
}

template <class Real>
Walk<Real> ResidentStrips::walk_over(BlockRange nodes) const {
  const BlockRange rings = dual_->rings_of(nodes);
  const auto strips_before = [this](std::int64_t ring) {
    return std::ranges::lower_bound(first_rings_, ring) - first_rings_.begin();
  };
  const std::int64_t first = strips_before(rings.first - shape_.rings + 1);
  Walk<Real> walk{.stages = {},
                  .first_ring = static_cast<int>(rings.first) - shape_.rim,
                  .end_ring = static_cast<int>(rings.end) + shape_.rim,
                  .shape = shape_,
                  .strips = static_cast<int>(strips_before(rings.end) - first),
                  .seats = seats_ + first * shape_.rows() * shape_.seats,
                  .first_rings = resident_first_rings_ + first};
  for (int stage = 0; stage <= shape_.rim; ++stage) {
    const BlockRange own = dual_->widened(nodes, shape_.rim - stage);
    walk.stages[stage].first_node = static_cast<int>(own.first);
    walk.stages[stage].end_node = static_cast<int>(own.end);
  }
  return walk;
}

template Walk<float> ResidentStrips::walk_over(BlockRange) const;
template Walk<double> ResidentStrips::walk_over(BlockRange) const;

}  // namespace taskrun::mesh
