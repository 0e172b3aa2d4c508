#include "codelets/mpdata/declarations.hpp"
#include "codelets/mpdata/flow.hpp"

namespace taskrun {
namespace mpdata {

Parameter dt_parameter() {
  return {"dt", {}, "the time step, in seconds", ValueType::real, above_zero};
}

Port tracer_port(std::string name, Access access, std::vector<std::string> dimensions) {
  static const std::map<std::string, std::string> descriptions{
      {"psi", "the tracers"},
      {"next", "the tracers after the step"},
      {"star", "the tracers after the upwind pass"},
      {"centred", "the divergence of their centred flux"},
      {"mean", "the mean of their magnitude around the node"},
      {"flux", "their corrective flux, through the cell's own faces"},
      {"shares", "of the entering and of the leaving flux that keep the bounds"}};
  dimensions.insert(dimensions.begin(), "tracer");
  const std::string& description = descriptions.at(name);
  return mesh::port_of(std::move(name), access, std::move(dimensions), description);
}

}  // namespace mpdata

void add_mpdata_codelets(Catalog& catalog) {
  using namespace mpdata;
  using enum Access;
  using mesh::reaching;
  const auto stage = [&]<class Body>(Body, const char* name, const char* description, double flops,
                                     std::vector<Port> ports) {
    mesh::add_body<Body>(
        catalog, "codelets/mpdata/bodies.hpp",
        {name, description, {std::move(ports), "tracer"}, flops, {dt_parameter()}});
  };
  const auto near = [](const char* name) { return reaching(tracer_port(name, read)); };
  const auto flux = [](Access access) { return tracer_port("flux", access, {"face", "level"}); };
  const auto shares = [](Access access) { return tracer_port("shares", access, {"two", "level"}); };
  const Port flow = mesh::flow_port(read);
  const Port mass = mesh::mass_port(read);

  stage(Upwind(), "mpdata-upwind", "MPDATA's first pass", 45,
        {near("psi"), reaching(flow), mass, tracer_port("star", write)});
  const std::vector<Port> of_centred{near("star"), reaching(flow), tracer_port("centred", write)};
  stage(Centred<Gauge::infinite>(), "mpdata-centred", "the divergence of the centred flux", 28,
        of_centred);
  stage(Centred<Gauge::standard>(), "mpdata-standard-centred",
        "the same for the tracers' magnitude", 37, of_centred);
  stage(Mean(), "mpdata-mean", "the tracers' size, for the standard gauge", 14,
        {near("star"), tracer_port("mean", write)});
  stage(Corrective(), "mpdata-corrective", "the corrective flux in the infinite gauge", 64,
        {near("star"), near("centred"), flow, reaching(mass), flux(write)});
  stage(StandardCorrective(), "mpdata-standard-corrective",
        "the corrective flux in the standard gauge", 130,
        {near("star"), near("centred"), near("mean"), flow, reaching(mass), flux(write)});
  stage(Limiter(), "mpdata-limiter",
        "how much of the corrective flux keeps each cell in its bounds", 76,
        {near("psi"), tracer_port("star", read), reaching(flux(read)), mass, shares(write)});
  stage(Limit(), "mpdata-limit", "limits the corrective flux", 20,
        {reaching(shares(read)), flux(read_write)});
  stage(Update(), "mpdata-update", "applies the corrective flux", 20,
        {tracer_port("star", read), reaching(flux(read)), mass, tracer_port("next", write)});
  add_fused_steps(catalog);

  const std::string source = "codelets/mpdata/flow.hpp";
  const auto by_node = [](Access access) {
    return mesh::port_of("courant_by_node", access, {},
                         "the largest Courant number of each column");
  };
  mesh::add_body<Outflow>(catalog, source,
                          {"mpdata-outflow",
                           "the share of a cell that leaves it in a step",
                           {{reaching(flow), mass, by_node(write)}},
                           28,
                           {dt_parameter()}});
  mesh::add_body<Courant>(
      catalog, source,
      {"mpdata-courant",
       "raises a Courant number to the largest of all nodes",
       {{mesh::whole(by_node(read)),
         mesh::small_port("courant", read_write, {}, "the largest Courant number"),
         mesh::small_port("stable_dt", write, {}, "the largest stable step", "s")}},
       1,
       {dt_parameter()}});
  add_cases(catalog);
}

}  // namespace taskrun
