// The codelets that stand in for all stages of a step.
#include "codelets/mpdata/declarations.hpp"
#include "codelets/mpdata/step.hpp"

namespace taskrun::mpdata {
namespace {

void add_fused_step(Catalog& catalog, const std::string& name, const std::string& description,
                    Scheme scheme) {
  std::vector<std::string> run{"mpdata-upwind", "mpdata-centred", "mpdata-corrective"};
  if (scheme.gauge == Gauge::standard)
    run = {"mpdata-upwind", "mpdata-standard-centred", "mpdata-mean", "mpdata-standard-corrective"};
  if (scheme.makes_flow) run.insert(run.begin(), "mpdata-case-flow");
  if (scheme.is_limited) run.insert(run.end(), {"mpdata-limiter", "mpdata-limit"});
  run.emplace_back("mpdata-update");

  const auto far = [&](Port port) { return mesh::reaching(std::move(port), scheme.depth()); };
  const mesh::Layout layout{
      {far(tracer_port("psi", Access::read)),
       scheme.makes_flow ? strength_port(Access::read) : far(mesh::flow_port(Access::read)),
       far(mesh::mass_port(Access::read)), tracer_port("next", Access::write)},
      "tracer"};
  std::vector<Parameter> parameters{dt_parameter()};
  if (scheme.makes_flow) parameters.push_back(alpha_parameter());
  const double flops =
      (scheme.gauge == Gauge::standard ? 246 : 157) + (scheme.is_limited ? 116 : 0);
  Codelet codelet = mesh::codelet_of({name, description, layout, flops, parameters});
  codelet.implementations = on_cpu_and_cuda([layout, scheme](const KernelSetup& setup) {
#ifdef TASKRUN_CUDA
    if (setup.device.info().kind == DeviceKind::cuda) return step_on_gpu(setup, layout, scheme);
#endif
    return step_on_cpu(setup, layout, scheme);
  });
  codelet.implementations.front().cost_factor = 2;
  codelet.implementations.back().cost_factor = 4;
  codelet.replaces = std::move(run);
  codelet.takes_fields = true;
  codelet.gpu_table_bytes = gpu_step_bytes;
  add(catalog, std::move(codelet));
}

}  // namespace

void add_fused_steps(Catalog& catalog) {
  using enum Gauge;
  add_fused_step(catalog, "mpdata-step", "a whole step of MPDATA", {infinite, true, false});
  add_fused_step(catalog, "mpdata-case-step", "the same, with a case's changing flow",
                 {infinite, true, true});
  add_fused_step(catalog, "mpdata-unlimited-step", "a whole step without the limiter",
                 {infinite, false, false});
  add_fused_step(catalog, "mpdata-standard-step", "a whole step in the standard gauge",
                 {standard, true, false});
  add_fused_step(catalog, "mpdata-standard-unlimited-step", "the same without the limiter",
                 {standard, false, false});
}

}  // namespace taskrun::mpdata
