// Compiled once for each instruction set.
#include "codelets/mesh/bodies.hpp"
#include "devices/cpu/mesh_simd.hpp"

namespace taskrun {

TASKRUN_MESH_ON_CPU(mesh::Terrain);
TASKRUN_MESH_ON_CPU(mesh::Mass);
TASKRUN_MESH_ON_CPU(mesh::LayerDensity);
TASKRUN_MESH_ON_CPU(mesh::MassFlux);
TASKRUN_MESH_ON_CPU(mesh::Wind);
TASKRUN_MESH_ON_CPU(mesh::Flow);
TASKRUN_MESH_ON_CPU(mesh::FluxDivergence);

}  // namespace taskrun
