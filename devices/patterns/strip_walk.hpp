// Bodies of the mesh pattern that a GPU runs as one kernel, along strips.
//
//   struct Program {
//     using Stages = std::tuple<Wired<Body, arrays...>, ...>;  // two or three
//     static constexpr int carried;  // an array on faces, which stays in registers
//     static constexpr int kept;     // one with a window that goes to memory too; or -1
//     static constexpr int window_slices;
//     static constexpr int window_of(int array);  // its first slice; or -1
//   };
#pragma once

#include <tuple>

#include "devices/device.hpp"
#include "devices/patterns/strips.hpp"

namespace taskrun::mesh {

// A body, and the program's array at each of its ports.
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
    int first_node, end_node;
  } stages[Seat::empty];
  int first_ring, end_ring;  // of the first stage, also beyond the poles
  StripShape shape;
  int strips;
  const Seat* seats;
  const int* first_rings;
};

template <class Program, class Real>
void walk_on_cuda(const Walk<Real>& walk, Stream stream);

// All kernels on a device share those of one shape.
class ResidentStrips {
 public:
  static std::shared_ptr<const ResidentStrips> on(Device& device, Grid grid, int rim, Sizes sizes);
  ResidentStrips(Device& device, Grid grid, const StripShape& shape);

  // Without the sweeps. The last stage has these nodes, and each before it a ring more.
  template <class Real>
  [[nodiscard]] Walk<Real> walk_over(BlockRange nodes) const;

 private:
  std::shared_ptr<const MedianDual> dual_;
  StripShape shape_;
  Tables tables_;
  std::vector<int> first_rings_;
  const int* resident_first_rings_;
  const Seat* seats_;
};

}  // namespace taskrun::mesh
