// The stages of a fused step on each device, and the arrays that they use.
#pragma once

#include "codelets/mpdata/formulas.hpp"
#include "devices/device.hpp"
#include "devices/patterns/mesh_runners.hpp"

namespace taskrun::mpdata {

// The first four are the codelet's ports; one that makes its own flow has the strength there.
enum Array { psi, given_flow, mass, next, flow, star, centred, mean, flux, shares, arrays };
constexpr std::array<int, arrays> slices{1, mesh::own_faces, 1, 1, mesh::own_faces, 1, 1,
                                         1, mesh::own_faces, 2};

struct Scheme {
  Gauge gauge;
  bool is_limited;
  bool makes_flow;  // of a standard case

  // The rings that it reads on any device.
  [[nodiscard]] int depth() const {
    return 4 + (gauge == Gauge::standard ? 1 : 0) + (is_limited ? 1 : 0);
  }
};

template <class Real>
struct Stage {
  std::vector<Array> ports;  // it writes the last
  mesh::Runner<Real> run;
  void (*run_flat)(const mesh::Sweep<Real>&, const mesh::FlatTables<Real>&, BlockRange) = nullptr;
};

// A flat program first copies the flow, so that its slices are apart.
template <class Real>
std::vector<Stage<Real>> program_of(Scheme scheme, bool is_flat, Device& device);

}  // namespace taskrun::mpdata
