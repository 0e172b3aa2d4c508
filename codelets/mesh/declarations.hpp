// What the families of codelets on a mesh declare alike.
#pragma once

#include "devices/patterns/mesh_codelet.hpp"

namespace taskrun::mesh {

Port density_port(Access access);
Port terrain_port(Access access);
Port mass_flux_port(std::string name, Access access);
Port flow_port(Access access);
Port mass_port(Access access);

// The angle between two points, seen from the sphere's centre.
double angle_between(Point a, Point b);

struct CaseCell {
  const Call& call;
  Point point;
  int copy;
  double height;  // of the level

  [[nodiscard]] double own_argument(int index) const {
    return call.arguments[own_arguments + index];
  }
};

// A codelet for standard cases, which writes value(cell, port) to each of its ports on a CPU.
void add_formula(Catalog& catalog, const Declaration& declaration,
                 double (*value)(const CaseCell&, int port));

void add_relayouts(Catalog& catalog);

}  // namespace taskrun::mesh
