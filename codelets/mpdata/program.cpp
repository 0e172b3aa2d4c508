#include "codelets/mpdata/program.hpp"

#include "codelets/mpdata/flow.hpp"
#include "devices/patterns/mesh_codelet.hpp"

namespace taskrun::mpdata {

using mesh::sweep_flat_on_cpu;
using mesh::sweep_on_cpu;

template <class Real>
std::vector<Stage<Real>> program_of(Scheme scheme, bool is_flat, Device& device) {
  std::vector<Stage<Real>> stages;
  const auto add = [&]<class Body>(Body, std::vector<Array> ports) {
    stages.push_back({std::move(ports), mesh::runner_of<Body, Real>(device),
                      is_flat ? TASKRUN_CPU_RUNNER(sweep_flat, Body, Real) : nullptr});
  };
  if (scheme.makes_flow)
    stages.push_back({{given_flow, flow}, mesh::runner_of<CaseFlow, Real>(device)});
  else if (is_flat)
    stages.push_back({{given_flow, flow}, TASKRUN_CPU_RUNNER(sweep, CopyFaces, Real)});
  const Array used = stages.empty() ? given_flow : flow;

  add(Upwind(), {psi, used, mass, star});
  if (scheme.gauge == Gauge::standard) {
    add(Centred<Gauge::standard>(), {star, used, centred});
    add(Mean(), {star, mean});
    add(StandardCorrective(), {star, centred, mean, used, mass, flux});
  } else {
    add(Centred<Gauge::infinite>(), {star, used, centred});
#ifdef TASKRUN_CUDA
    if (scheme.is_limited && device.info().kind == DeviceKind::cuda) {
      stages.push_back(
          {{psi, star, centred, used, mass, shares}, mesh::sweep_on_cuda<FreshLimiter, Real>});
      stages.push_back(
          {{star, centred, used, shares, mass, next}, mesh::sweep_on_cuda<FreshUpdate, Real>});
      return stages;
    }
#endif
    add(Corrective(), {star, centred, used, mass, flux});
  }
  if (scheme.is_limited) {
    add(Limiter(), {psi, star, flux, mass, shares});
    add(LimitedUpdate(), {star, flux, shares, mass, next});
  } else {
    add(Update(), {star, flux, mass, next});
  }
  return stages;
}

template std::vector<Stage<float>> program_of(Scheme, bool, Device&);
template std::vector<Stage<double>> program_of(Scheme, bool, Device&);

}  // namespace taskrun::mpdata
