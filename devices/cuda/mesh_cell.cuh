// A cell of the mesh pattern on a GPU.
#pragma once

#include "devices/cuda/math.cuh"
#include "devices/patterns/mesh.hpp"

namespace taskrun::mesh {

// These kernels fill no tables.
struct MeshMath : LeanCudaMath {
  using CudaMath::exp;
  using CudaMath::log;
};

// As exact as a comparison, which in double precision takes three instructions.
__device__ __forceinline__ Lane<double, MeshMath> positive_part(Lane<double, MeshMath> value) {
  return 0.5 * (value + abs(value));
}
__device__ __forceinline__ Lane<double, MeshMath> negative_part(Lane<double, MeshMath> value) {
  return 0.5 * (value - abs(value));
}

// Most of a gather's instructions make addresses. So these are 32-bit offsets from the cell's own,
// and no port turns over.
template <class Real>
struct GpuPlace : Place<Real> {
  [[nodiscard]] __device__ __forceinline__ Real load(int port, int slice, int face,
                                                     int rise) const {
    return *address(port, this->links.across[face], slice, rise);
  }
  [[nodiscard]] __device__ __forceinline__ Real load_other_face(int port, int face) const {
    const int kept = this->links.kept[face - own_faces];
    return *address(port, kept >> 2, kept & 3, 0);
  }
  __device__ __forceinline__ void store(int port, int slice, Real value) const {
    *address(port, this->node(), slice, 0) = value;
  }

  [[nodiscard]] __device__ __forceinline__ Real* address(int port, int node, int slice,
                                                         int rise) const {
    const PortView<Real>& view = this->sweep.ports[port];
    Real* own = view.data + (std::int64_t{this->node()} * view.stride +
                             (this->copy * view.copy_stride + this->level));
    asm("" : "+l"(own));  // or the compiler would add up each address anew
    __builtin_assume(__isGlobal(own));
    return own + ((node - this->node()) * view.stride + slice * view.slice_stride + rise);
  }
};

template <class Real>
using GpuCell = Cell<Lane<Real, MeshMath>, GpuPlace<Real>>;

}  // namespace taskrun::mesh
