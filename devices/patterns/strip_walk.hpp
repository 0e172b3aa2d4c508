// Two bodies of the mesh pattern that a GPU runs as one kernel, along strips.
//
//   struct Pair {
//     using First = Wired<Body, arrays...>;
//     using Second = Wired<Body, arrays...>;
//     static constexpr int window_slices;
//     static constexpr int window_of(int array);  // its first slice; or -1, if it is in memory
//   };
#pragma once

#include "devices/device.hpp"
#include "devices/patterns/strips.hpp"

namespace taskrun::mesh {

// A body, and a number for the array at each of its ports.
template <class TheBody, int... arrays>
struct Wired {
  using Body = TheBody;

  static constexpr int array_at(int port) {
    constexpr int all[] = {arrays...};
    return all[port];
  }
};

template <class Real>
struct Walk {
  struct Stage {
    Sweep<Real> sweep;
    BlockRange nodes;
  };

  Stage first, second;
  BlockRange rings;  // of the first stage, also beyond the poles
  StripShape shape;
  std::int64_t strips;
  const Seat* seats;
  const int* first_rings;
};

template <class Pair, class Real>
void walk_on_cuda(const Walk<Real>& walk, Stream stream);

// All kernels on a device share those of one shape.
class ResidentStrips {
 public:
  static std::shared_ptr<const ResidentStrips> on(Device& device, Grid grid, Sizes sizes);
  ResidentStrips(Device& device, Grid grid, const StripShape& shape);

  // The second sweep has these nodes, and the first a ring more.
  template <class Real>
  [[nodiscard]] Walk<Real> walk_over(BlockRange nodes, const Sweep<Real>& first,
                                     const Sweep<Real>& second) const {
    const BlockRange rings = dual_->rings_of(nodes);
    const std::int64_t skipped = strips_before(rings.first - shape_.rings + 1);
    return {{first, dual_->widened(nodes, 1)},  {second, nodes},
            {rings.first - 1, rings.end + 1},   shape_,
            strips_before(rings.end) - skipped, seats_ + skipped * shape_.rows() * shape_.seats,
            resident_first_rings_ + skipped};
  }

 private:
  [[nodiscard]] std::int64_t strips_before(std::int64_t ring) const;

  std::shared_ptr<const MedianDual> dual_;
  StripShape shape_;
  Tables tables_;
  std::vector<int> first_rings_;
  const int* resident_first_rings_;
  const Seat* seats_;
};

}  // namespace taskrun::mesh
