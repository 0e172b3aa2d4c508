#include "codelets/mpdata/flow.hpp"
#include "codelets/mpdata/pairs.hpp"
#include "devices/cuda/mesh.cuh"
#include "devices/cuda/strips.cuh"

namespace taskrun {

TASKRUN_MESH_ON_CUDA(mpdata::Upwind);
TASKRUN_MESH_ON_CUDA(mpdata::Centred<mpdata::Gauge::infinite>);
TASKRUN_MESH_ON_CUDA(mpdata::Centred<mpdata::Gauge::standard>);
TASKRUN_MESH_ON_CUDA(mpdata::Mean);
TASKRUN_MESH_ON_CUDA(mpdata::Corrective);
TASKRUN_MESH_ON_CUDA(mpdata::StandardCorrective);
TASKRUN_MESH_ON_CUDA(mpdata::Limiter);
TASKRUN_MESH_ON_CUDA(mpdata::Limit);
TASKRUN_MESH_ON_CUDA(mpdata::Update);
TASKRUN_MESH_ON_CUDA(mpdata::CaseFlow);
TASKRUN_MESH_ON_CUDA(mpdata::Clock);
TASKRUN_MESH_ON_CUDA(mpdata::Outflow);
TASKRUN_MESH_ON_CUDA(mpdata::Courant);

TASKRUN_STRIPS_ON_CUDA(mpdata::Correcting);
TASKRUN_STRIPS_ON_CUDA(mpdata::StandardCorrecting);
TASKRUN_STRIPS_ON_CUDA(mpdata::Limiting);

}  // namespace taskrun
