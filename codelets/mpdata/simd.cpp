// Compiled once for each instruction set.
#include "codelets/mpdata/flow.hpp"
#include "devices/cpu/flat_mesh_simd.hpp"
#include "devices/cpu/mesh_simd.hpp"

namespace taskrun {

TASKRUN_MESH_ON_CPU(mpdata::Upwind);
TASKRUN_MESH_ON_CPU(mpdata::Centred<mpdata::Gauge::infinite>);
TASKRUN_MESH_ON_CPU(mpdata::Centred<mpdata::Gauge::standard>);
TASKRUN_MESH_ON_CPU(mpdata::Mean);
TASKRUN_MESH_ON_CPU(mpdata::Corrective);
TASKRUN_MESH_ON_CPU(mpdata::StandardCorrective);
TASKRUN_MESH_ON_CPU(mpdata::Limiter);
TASKRUN_MESH_ON_CPU(mpdata::Limit);
TASKRUN_MESH_ON_CPU(mpdata::Update);
TASKRUN_MESH_ON_CPU(mpdata::LimitedUpdate);
TASKRUN_MESH_ON_CPU(mpdata::CaseFlow);
TASKRUN_MESH_ON_CPU(mpdata::Clock);
TASKRUN_MESH_ON_CPU(mpdata::Outflow);
TASKRUN_MESH_ON_CPU(mpdata::Courant);
TASKRUN_MESH_ON_CPU(mpdata::CopyFaces);

TASKRUN_FLAT_MESH_ON_CPU(mpdata::Upwind);
TASKRUN_FLAT_MESH_ON_CPU(mpdata::Centred<mpdata::Gauge::infinite>);
TASKRUN_FLAT_MESH_ON_CPU(mpdata::Centred<mpdata::Gauge::standard>);
TASKRUN_FLAT_MESH_ON_CPU(mpdata::Mean);
TASKRUN_FLAT_MESH_ON_CPU(mpdata::Corrective);
TASKRUN_FLAT_MESH_ON_CPU(mpdata::StandardCorrective);
TASKRUN_FLAT_MESH_ON_CPU(mpdata::Limiter);
TASKRUN_FLAT_MESH_ON_CPU(mpdata::Update);
TASKRUN_FLAT_MESH_ON_CPU(mpdata::LimitedUpdate);

}  // namespace taskrun
