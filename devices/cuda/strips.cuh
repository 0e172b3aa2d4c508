// The kernel that walks down a strip of a mesh.
#pragma once

#include "devices/cuda/divisor.cuh"
#include "devices/cuda/launch.cuh"
#include "devices/cuda/mesh_cell.cuh"
#include "devices/patterns/strip_walk.hpp"

namespace taskrun::mesh {

template <class Program>
constexpr int rim_of = std::tuple_size_v<typename Program::Stages> - 1;
template <class Program>
constexpr int window_size = threads_in_a_strip* StripShape::window_rows(rim_of<Program>);

template <class Program, class Stage, class Real>
struct StripPlace : GpuPlace<Real> {
  const Seat& seat;
  Real* windows;  // from this level on
  int position, height;
  bool is_own;
  const Real* carried;

  [[nodiscard]] __device__ __forceinline__ Real load(int port, int slice, int face,
                                                     int rise) const {
    const int window = Program::window_of(Stage::array_at(port));
    if (window < 0) return GpuPlace<Real>::load(port, slice, face, rise);
    const int there = face == up ? position : seat.beside[Seat::index_of(face)];
    return windows[there * height + rise + (window + slice) * window_size<Program>];
  }
  __device__ __forceinline__ void store(int port, int slice, Real value) const {
    const int window = Program::window_of(Stage::array_at(port));
    if (window >= 0) windows[position * height + (window + slice) * window_size<Program>] = value;
    if (window < 0 || (Stage::array_at(port) == Program::kept && is_own))
      GpuPlace<Real>::store(port, slice, value);
  }
};

template <class Program, class Stage, class Real>
struct StripCell : Cell<Lane<Real, MeshMath>, StripPlace<Program, Stage, Real>> {
  using Plain = Cell<Lane<Real, MeshMath>, StripPlace<Program, Stage, Real>>;
  using Plain::Plain;

  [[nodiscard]] __device__ __forceinline__ typename Plain::V outflow(int face, int port) const {
    if (Stage::array_at(port) == Program::carried) return this->carried[face];
    return Plain::outflow(face, port);
  }
};

// One thread's part.
template <class Program, class Real>
class Walker {
 public:
  __device__ __forceinline__ Walker(const Walk<Real>& walk, Divisor height, Real* windows)
      : walk_(walk) {
    const StripShape& shape = walk.shape;
    const Sizes sizes = walk.stages[0].sweep.sizes;
    const unsigned storeys = blockIdx.x / sizes.copies;
    const auto strip = static_cast<int>(storeys / shape.storeys);
    const auto storey = static_cast<int>(storeys % shape.storeys);
    auto step = static_cast<int>(threadIdx.x);
    place_ = height.divide(step);
    copy_ = static_cast<int>(blockIdx.x % sizes.copies);
    level_ = storey * (shape.height - 2 * rim) + step;
    const int below = storey > 0 ? rim - step : 0;
    const int above = storey + 1 < shape.storeys ? step + rim + 1 - shape.height : 0;
    level_rim_ =
        place_ < shape.seats && level_ < sizes.levels ? ::max(::max(below, above), 0) : Seat::empty;
    const int top = walk.first_rings[strip] - rim;
    first_row_ = ::max(walk.first_ring - top, 0);
    end_row_ = ::min(walk.end_ring - top, shape.rows());
    seats_ = walk.seats + std::int64_t{strip} * shape.rows() * shape.seats +
             ::min(place_, shape.seats - 1);
    windows_ = windows + step;
  }

  __device__ __forceinline__ void run() {
    constexpr int ahead = 2;
    Seat upcoming{Seat::empty, {}};
    for (int lead = first_row_; lead < end_row_; ++lead) {
      prefetch(upcoming);
      const int later = lead + ahead + 1;
      upcoming.node_and_rim =
          later < end_row_ ? seats_[later * walk_.shape.seats].node_and_rim : Seat::empty;
      run_from<0>(lead);
#pragma unroll
      for (int stage = rim; stage > 0; --stage)
#pragma unroll
        for (int face = 0; face < faces; ++face) carried_[stage][face] = carried_[stage - 1][face];
    }
  }

 private:
  static constexpr int rim = rim_of<Program>;
  template <int index>
  using StageAt = std::tuple_element_t<index, typename Program::Stages>;

  [[nodiscard]] __device__ __forceinline__ bool is_needed(const Seat& seat, int stage) const {
    return seat.rim() + level_rim_ <= rim - stage &&
           seat.node() >= walk_.stages[stage].first_node &&
           seat.node() < walk_.stages[stage].end_node;
  }

  // All threads wait for memory at the same time, so the first stage's inputs must be near by then.
  __device__ __forceinline__ void prefetch(const Seat& seat) const {
    if (!is_needed(seat, 0)) return;
    const Sweep<Real>& sweep = walk_.stages[0].sweep;
    const auto to_l1 = [](const void* address) {
      asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
    };
    to_l1(sweep.links + seat.node());
    to_l1(&sweep.links[seat.node()].run);
    to_l1(sweep.shapes + seat.node());
    Links links{};
    links.across[up] = seat.node();
    const GpuPlace<Real> place{{sweep, links, copy_, level_, 0}};
#pragma unroll
    for (int port = 0; port + 1 < StageAt<0>::Body::ports; ++port)
#pragma unroll
      for (int slice = 0; slice < (StageAt<0>::array_at(port) == Program::carried ? own_faces : 1);
           ++slice)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(place.address(port, seat.node(), slice, 0)));
  }

  template <int index>
  __device__ __forceinline__ void run_from(int row) {
    if (row >= first_row_) run_stage<index>(row);
    if constexpr (index < rim) {
      __syncthreads();
      run_from<index + 1>(row - 1);
    }
  }

  template <int index>
  __device__ __forceinline__ void run_stage(int row) {
    using Stage = StageAt<index>;
    const Seat seat = seats_[row * walk_.shape.seats];
    if (!is_needed(seat, index)) return;
    const Sweep<Real>& sweep = walk_.stages[index].sweep;
    Links links = sweep.links[seat.node()];
    links.across[up] = seat.node();
    const StripCell<Program, Stage, Real> cell(StripPlace<Program, Stage, Real>{
        {{sweep, links, copy_, level_, 0}},
        seat,
        windows_,
        row % StripShape::window_rows(rim) * walk_.shape.seats + place_,
        walk_.shape.height,
        seat.rim() + level_rim_ == 0,
        carried_[index]});
#pragma unroll
    for (int port = 0; port < Stage::Body::ports; ++port)
      if (index == 0 && Stage::array_at(port) == Program::carried)
#pragma unroll
        for (int face = 0; face < faces; ++face)
          carried_[0][face] = cell.Plain::outflow(face, port).value;
    Stage::Body::at(sweep.constants, cell);
  }

  const Walk<Real>& walk_;
  const Seat* seats_;  // this thread's, in the first row
  Real* windows_;
  int place_, copy_, level_, level_rim_;
  int first_row_, end_row_;
  Real carried_[rim + 1][faces];
};

template <class Program, class Real>
__global__ void __launch_bounds__(threads_in_a_strip, 1)
    strips_kernel(const __grid_constant__ Walk<Real> walk, Divisor height) {
  extern __shared__ double room[];
  Walker<Program, Real> walker(walk, height, reinterpret_cast<Real*>(room));
  await_predecessor();
  walker.run();
}

template <class Program, class Real>
void walk_on_cuda(const Walk<Real>& walk, Stream stream) {
  launch(strips_kernel<Program, Real>,
         std::int64_t{walk.strips} * walk.shape.storeys * walk.stages[0].sweep.sizes.copies,
         {threads_in_a_strip, Program::window_slices * window_size<Program> * int{sizeof(Real)}},
         stream, walk, Divisor(walk.shape.height));
}

}  // namespace taskrun::mesh

#define TASKRUN_STRIPS_ON_CUDA(...)                                                \
  template void mesh::walk_on_cuda<__VA_ARGS__>(const mesh::Walk<float>&, Stream); \
  template void mesh::walk_on_cuda<__VA_ARGS__>(const mesh::Walk<double>&, Stream)
