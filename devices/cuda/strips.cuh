// The kernel that walks down a strip of a mesh.
#pragma once

#include <set>

#include "devices/cuda/divisor.cuh"
#include "devices/cuda/launch.cuh"
#include "devices/cuda/mesh_cell.cuh"
#include "devices/patterns/strip_walk.hpp"

namespace taskrun::mesh {

constexpr int window_size = threads_in_a_strip * rows_in_a_window;

template <class Pair, class Stage, class Real>
struct StripPlace : GpuPlace<Real> {
  const Seat& seat;
  Real* windows;  // from this level on
  int position, height;

  [[nodiscard]] __device__ __forceinline__ Real load(int port, int slice, int face,
                                                     int rise) const {
    const int window = Pair::window_of(Stage::array_at(port));
    if (window < 0) return GpuPlace<Real>::load(port, slice, face, rise);
    const int there = face == up ? position : seat.beside[Seat::index_of(face)];
    return windows[there * height + rise + (window + slice) * window_size];
  }
  __device__ __forceinline__ void store(int port, int slice, Real value) const {
    const int window = Pair::window_of(Stage::array_at(port));
    if (window < 0) return GpuPlace<Real>::store(port, slice, value);
    windows[position * height + (window + slice) * window_size] = value;
  }
};

// Each slice that a pair reads from memory.
template <class Real>
struct Inputs {
  template <class Pair, class Stage>
  void add(const Sweep<Real>& sweep, std::set<int>& known) {
    for (int port = 0; port + 1 < Stage::Body::ports; ++port) {
      if (Pair::window_of(Stage::array_at(port)) >= 0 ||
          !known.insert(Stage::array_at(port)).second)
        continue;
      const PortView<Real>& view = sweep.ports[port];
      for (int start = 0; start < (view.copy_stride > 0 ? view.copy_stride : view.stride);
           start += view.slice_stride) {
        slices[count] = view;
        slices[count++].data += start;
      }
    }
  }

  int count = 0;
  PortView<Real> slices[most_ports];
};

// A block's threads would all wait for memory at the same time. So those of a seat share out the
// fetching of the next row, in steps of less than a sector.
template <class Real>
class Prefetcher {
 public:
  __device__ __forceinline__ Prefetcher(const Inputs<Real>& inputs, Divisor height, int step,
                                        int copy, int first_level, int levels) {
    int level = step * inputs.count;
    const PortView<Real>& slice = inputs.slices[height.divide(level)];
    half_ = inputs.count / 2;
    start_ = slice.data + copy * slice.copy_stride +
             ::max(::min(first_level + level, levels - 1 - half_), 0);
    stride_ = slice.stride;
  }

  __device__ __forceinline__ void fetch(const Sweep<Real>& sweep, int node) const {
    const Real* const values = start_ + std::int64_t{node} * stride_;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(values));
    asm volatile("prefetch.global.L2 [%0];" ::"l"(values + half_));
    asm volatile("prefetch.global.L1 [%0];" ::"l"(sweep.links + node));
    asm volatile("prefetch.global.L1 [%0];" ::"l"(&sweep.links[node].run));
    asm volatile("prefetch.global.L1 [%0];" ::"l"(sweep.shapes + node));
  }

 private:
  const Real* start_;
  int stride_, half_;
};

template <class Pair, class Real>
__global__ void __launch_bounds__(threads_in_a_strip, 2)
    strips_kernel(const __grid_constant__ Walk<Real> walk,
                  const __grid_constant__ Inputs<Real> inputs, Divisor height) {
  __shared__ Real windows[Pair::window_slices * window_size];
  const StripShape& shape = walk.shape;
  const Sizes sizes = walk.first.sweep.sizes;
  const auto copy = static_cast<int>(blockIdx.x % sizes.copies);
  const auto storey = static_cast<int>(blockIdx.x / sizes.copies % shape.storeys);
  const auto strip = static_cast<int>(blockIdx.x / sizes.copies / shape.storeys);
  auto step = static_cast<int>(threadIdx.x);
  const int place = height.divide(step);
  const int level = storey * (shape.height - 2) + step;
  const bool borders =
      (storey > 0 && step == 0) || (storey + 1 < shape.storeys && step + 1 == shape.height);
  const int level_rim = place < shape.seats && level < sizes.levels ? int{borders} : Seat::empty;
  const Prefetcher<Real> prefetcher(inputs, height, step, copy, level - step, sizes.levels);
  const Seat* const seats =
      walk.seats + std::int64_t{strip} * shape.rows() * shape.seats + ::min(place, shape.seats - 1);
  const int top = walk.first_rings[strip] - 1;
  const int first_row = ::max(static_cast<int>(walk.rings.first) - top, 0);
  const int end_row = ::min(static_cast<int>(walk.rings.end) - top, shape.rows());

  const auto has = [](const typename Walk<Real>::Stage& stage, const Seat& seat) {
    return seat.node() >= static_cast<int>(stage.nodes.first) &&
           seat.node() < static_cast<int>(stage.nodes.end);
  };
  const auto run = [&]<class Stage>(Stage, const typename Walk<Real>::Stage& stage, int row,
                                    int rim) {
    const Seat seat = seats[row * shape.seats];
    if (seat.rim() + level_rim > rim || !has(stage, seat)) return;
    Links links = stage.sweep.links[seat.node()];
    links.across[up] = seat.node();
    using OwnPlace = StripPlace<Pair, Stage, Real>;
    Stage::Body::at(stage.sweep.constants, Cell<Lane<Real, MeshMath>, OwnPlace>(OwnPlace{
                                               {{stage.sweep, links, copy, level, 0}},
                                               seat,
                                               windows + step,
                                               (row & (rows_in_a_window - 1)) * shape.seats + place,
                                               shape.height}));
  };

  await_predecessor();
  Seat upcoming{Seat::empty, {}};
  for (int row = first_row; row < end_row; ++row) {
    if (upcoming.rim() != Seat::empty && has(walk.first, upcoming))
      prefetcher.fetch(walk.first.sweep, upcoming.node());
    upcoming.node_and_rim =
        row + 2 < end_row ? seats[(row + 2) * shape.seats].node_and_rim : Seat::empty;
    run(typename Pair::First(), walk.first, row, 1);
    __syncthreads();
    if (row > first_row) run(typename Pair::Second(), walk.second, row - 1, 0);
  }
}

template <class Pair, class Real>
void walk_on_cuda(const Walk<Real>& walk, Stream stream) {
  Inputs<Real> inputs;
  std::set<int> known;
  inputs.template add<Pair, typename Pair::First>(walk.first.sweep, known);
  inputs.template add<Pair, typename Pair::Second>(walk.second.sweep, known);
  launch(strips_kernel<Pair, Real>,
         walk.strips * walk.shape.storeys * walk.first.sweep.sizes.copies, threads_in_a_strip,
         stream, walk, inputs, Divisor(walk.shape.height));
}

}  // namespace taskrun::mesh

#define TASKRUN_STRIPS_ON_CUDA(...)                                                \
  template void mesh::walk_on_cuda<__VA_ARGS__>(const mesh::Walk<float>&, Stream); \
  template void mesh::walk_on_cuda<__VA_ARGS__>(const mesh::Walk<double>&, Stream)
