// A whole step as one task. A run of nodes computes a rim around itself as well, so it needs
// nothing from other threads or devices but the step's inputs.
#pragma once

#include "codelets/mpdata/formulas.hpp"
#include "devices/patterns/mesh_kernel.hpp"

namespace taskrun::mpdata {

// The first four are the codelet's ports; one that makes its own flow has the strength there.
enum Array { psi, given_flow, mass, next, flow, star, centred, mean, flux, shares, arrays };
constexpr std::array<int, arrays> slices{1, mesh::own_faces, 1, 1, mesh::own_faces, 1, 1,
                                         1, mesh::own_faces, 2};

template <class Real>
using Views = std::array<mesh::PortView<Real>, arrays>;

struct Scheme {
  Gauge gauge;
  bool is_limited;
  bool makes_flow;  // of a standard case

  // The rings that it reads on any device.
  [[nodiscard]] int depth() const {
    return 4 + (gauge == Gauge::standard ? 1 : 0) + (is_limited ? 1 : 0);
  }
};

std::unique_ptr<Kernel> step_on_cpu(const KernelSetup& setup, const mesh::Layout& layout,
                                    Scheme scheme);
std::unique_ptr<Kernel> step_on_gpu(const KernelSetup& setup, const mesh::Layout& layout,
                                    Scheme scheme);
// That it holds beside its ports.
double gpu_step_bytes(const Call& call);

}  // namespace taskrun::mpdata
