#include "codelets/mesh/bodies.hpp"
#include "codelets/mesh/declarations.hpp"

namespace taskrun {
namespace mesh {

Port density_port(Access access) {
  Port port = port_of("density", access, {"level"}, "of the air, in any unit");
  port.rule.range = above_zero;
  return port;
}

Port terrain_port(Access access) {
  return port_of("terrain", access, {"metric"},
                 "the levels' thickness over the ground, its reciprocal, and the ground's slopes");
}

Port mass_flux_port(std::string name, Access access) {
  return port_of(std::move(name), access, {"component", "level"}, "density times wind");
}

Port flow_port(Access access) {
  return port_of("flow", access, {"face", "level"},
                 "mass that leaves through the cell's own faces");
}

Port mass_port(Access access) {
  return port_of("mass", access, {"level"}, "density times the cosine of latitude");
}

}  // namespace mesh

void add_mesh_codelets(Catalog& catalog) {
  using namespace mesh;
  using enum Access;
  const std::string source = "codelets/mesh/bodies.hpp";
  const auto wind = [](int component, Access access) {
    return port_of(
        std::array{"u", "v", "w"}[component], access, {"level"},
        std::array{"eastward wind", "northward wind", "upward wind on the cell's top"}[component],
        "m s-1");
  };
  add_body<Terrain>(
      catalog, source,
      {"mesh-terrain",
       "the shape of levels that follow the ground",
       {{reaching(port_of("hill", read, {}, "height of the ground", "m")), terrain_port(write)}},
       30});
  add_body<Mass>(catalog, source,
                 {"mesh-mass",
                  "the weight of a tracer in each cell",
                  {{density_port(read), terrain_port(read), mass_port(write)}},
                  1});
  add_body<LayerDensity>(catalog, source,
                         {"mesh-layer-density",
                          "the density that gives the levels the mass of layers, from the top down",
                          {{port_of("pressure", read, {"half_level"}, "between the layers", "Pa"),
                            density_port(write)}},
                          3});
  add_body<MassFlux>(catalog, source,
                     {"mesh-mass-flux",
                      "from wind to mass flux",
                      {{wind(0, read), wind(1, read), wind(2, read), density_port(read),
                        terrain_port(read), mass_flux_port("mass_flux", write)}},
                      7});
  add_body<Wind>(catalog, source,
                 {"mesh-wind",
                  "from mass flux to wind",
                  {{mass_flux_port("mass_flux", read), density_port(read), terrain_port(read),
                    wind(0, write), wind(1, write), wind(2, write)}},
                  20});
  add_body<Flow>(
      catalog, source,
      {"mesh-flow",
       "from mass flux at the nodes to the flow through their faces",
       {{reaching(mass_flux_port("mass_flux", read)), terrain_port(read), flow_port(write)}},
       32});
  add_body<FluxDivergence>(
      catalog, source,
      {"mesh-divergence",
       "the divergence of what flows through the faces",
       {{reaching(flow_port(read)), port_of("divergence", write, {"level"}, "per second")}},
       10});
  add_relayouts(catalog);
}

}  // namespace taskrun
