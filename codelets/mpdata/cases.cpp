// Shapes that a solid-body rotation carries round the sphere, over the poles (A) or with an
// overturning that reverses (B). After a period they are as they began.
#include <numbers>

#include "codelets/mpdata/declarations.hpp"
#include "codelets/mpdata/flow.hpp"

namespace taskrun::mpdata {
namespace {

using std::numbers::pi;

constexpr double period = 12 * 86400;

// Each further tracer starts a radian to the east.
double initial_value(const mesh::CaseCell& cell, int) {
  const bool overturns = cell.own_argument(0) != 0;
  const double r = mesh::angle_between(cell.point, {1.5 * pi + cell.copy, overturns ? 0.5 : 0});
  const double shape = cell.own_argument(1) == 0
                           ? (r < 1.0 / 3 ? (1 + std::cos(3 * pi * r)) / 2 : 0)
                       : cell.own_argument(1) == 1 ? std::exp(-10 * (1 - std::cos(r)))
                       : r < 0.5                   ? 1
                                                   : 0.1;
  const double from_middle = 5 * (cell.height / cell.call.arguments[mesh::height_argument] - 0.5);
  return overturns ? shape * std::exp(-from_middle * from_middle) : shape;
}

Parameter choice(const char* name, const char* help, const std::vector<std::string>& choices) {
  return {.name = name,
          .default_value = 0,
          .help = help,
          .type = ValueType::choice,
          .range = {0, static_cast<double>(choices.size() - 1)},
          .choices = choices};
}

}  // namespace

std::vector<double> flow_table(const mesh::MedianDual& dual, const Call& call) {
  const double radius = call.arguments[mesh::radius_argument];
  const double alpha = call.arguments.back();
  const int levels = mesh::levels_of(call);
  const auto wave = [levels](double level) {
    return std::sin(pi * level / std::max(levels - 1, 1));
  };
  std::vector<double> table(2 * (levels + std::int64_t{dual.nodes()} * own_faces));
  for (int level = 0; level < levels; ++level) {
    table[level] = (wave(level + 0.5) - wave(level - 0.5)) / mesh::dz_of(call);
    table[levels + level] = level + 1 < levels ? -wave(level + 0.5) : 0;
  }
  const auto rotation = dual.flow_of([&](mesh::Point at) {
    return -2 * pi * radius * radius / period *
           (std::sin(at.latitude) * std::cos(alpha) -
            std::cos(at.longitude) * std::cos(at.latitude) * std::sin(alpha));
  });
  std::vector<double> meridional;
  for (int ring = 0; ring < dual.rings(); ++ring) {
    const BlockRange nodes = dual.nodes_of({ring, ring + 1});
    const double latitude = dual.point(static_cast<int>(nodes.first)).latitude;
    meridional.resize(nodes.end, 10 * radius * call.arguments[mesh::height_argument] / pi *
                                     std::pow(std::cos(latitude), 2) * std::sin(2 * latitude));
  }
  for (int node = 0; node < dual.nodes(); ++node) {
    double* const own = &table[2 * (levels + std::int64_t{node} * own_faces)];
    std::ranges::copy(rotation[node], own);
    const mesh::Shape<double>& shape = dual.shapes()[node];
    for (int face = 0; face < faces; ++face) {
      const double overturning =
          (face == mesh::poleward ? shape.open_northward : shape.northward[face]) *
          (meridional[node] + meridional[dual.links()[node].across[face]]);
      if (face < mesh::up) own[own_faces + face] = overturning;
      own[own_faces + mesh::up] += overturning * shape.per_area / (radius * radius);
    }
  }
  return table;
}

Port strength_port(Access access) {
  return mesh::small_port("strength", access, {}, "of the overturning, from -1 to 1");
}

Parameter alpha_parameter() {
  return {"alpha", 0.0, "between the axis of the rotation and the pole, in radians"};
}

void add_cases(Catalog& catalog) {
  const std::string source = "codelets/mpdata/flow.hpp";
  mesh::add_formula(catalog,
                    {"mpdata-shape",
                     "the tracers of a standard case",
                     {{tracer_port("psi", Access::write)}, "tracer"},
                     200,
                     {choice("case", "over the poles, or overturning", {"A", "B"}),
                      choice("shape", "of a tracer", {"bell", "gauss", "disc"})}},
                    initial_value);
  mesh::add_body<CaseFlow>(catalog, source,
                           {"mpdata-case-flow",
                            "a rotation and an overturning, without divergence",
                            {{strength_port(Access::read), mesh::flow_port(Access::write)}},
                            10,
                            {alpha_parameter()},
                            flow_table});
  mesh::add_body<Clock>(catalog, source,
                        {"mpdata-clock",
                         "the strength of the overturning in the next step",
                         {{mesh::small_port("steps_done", Access::read_write, {}, "so far"),
                           strength_port(Access::write)}},
                         20,
                         {{"share", {}, "the step over the period"}}});
}

}  // namespace taskrun::mpdata
