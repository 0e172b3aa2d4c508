// Light does both stages of a spherical transform at once, so their optical forms are fused
// variants.
#include <fmt/format.h>

#include "codelets/optical/harmonic_bases.hpp"
#include "codelets/spectral/declarations.hpp"
#include "codelets/spectral/legendre.hpp"

namespace taskrun {
namespace optical {
namespace {

enum Port { grid_port, spec_port };
enum Argument { grid_argument, truncation_argument, vector_argument };

SphereShape shape_of(const Call& call) {
  return {Grid(call.arguments[grid_argument]),
          static_cast<int>(call.arguments[truncation_argument]),
          truncation_with(call.extents[spec_port].rows).value()};
}

Implementation sphere_implementation(Direction direction, const std::string& processor) {
  const bool is_direct = direction == Direction::direct;
  const bool is_astigmatic = processor == "astigmatic";
  const auto basis_of = [=](const Call& call, const Optics& optics, bool is_probe) {
    const SphereShape shape = shape_of(call);
    std::unique_ptr<Basis> basis = is_astigmatic
                                       ? astigmatic_basis(shape, optics.has_uniform_filter)
                                   : is_direct ? direct_basis(shape)
                                               : inverse_basis(shape);
    Geometry& geometry = basis->geometry;
    geometry.tile(optics, call.extents[grid_port].points);
    for (int* const tiles : {&geometry.across, &geometry.down})
      if (is_probe) *tiles = std::min(*tiles, 2);
    return basis;
  };
  const auto describe = [=](const Call& call, const Optics& optics) -> OpticalWork {
    const Grid grid = shape_of(call).grid;
    const std::vector<int> lengths = grid.lengths();
    if (call.arguments[vector_argument] != 0)
      return {.obstacle = "its filters are those of scalars, not of winds or derivatives"};
    if (is_astigmatic && std::count(lengths.begin(), lengths.end(), lengths[0]) < grid.rows())
      return {.obstacle = fmt::format(
                  "all rows share one lens, so the astigmatic processor needs a full grid, such as "
                  "F{}, and {} is reduced",
                  grid.rows(), grid.name())};
    return basis_of(call, optics, false)->work(optics);
  };
  return implementation_of(
      {processor, is_direct ? grid_port : spec_port, is_direct ? spec_port : grid_port,
       std::nullopt, describe,
       [=](const Call& call, const Optics& optics, Device& cpu, bool is_probe) {
         return std::make_unique<Projector>(cpu, optics, basis_of(call, optics, is_probe));
       }});
}

void add_transform(Catalog& catalog, Direction direction) {
  const bool is_direct = direction == Direction::direct;
  const std::string name = is_direct ? "sh-direct" : "sh-inverse";
  Codelet codelet{
      .name = name + "-fused",
      .description = is_direct ? "grid points to spherical harmonics, in light"
                               : "spherical harmonics to grid points, in light",
      .ports = {spectral::fields_port("grid", is_direct ? Access::read : Access::write, {"point"},
                                      "grid-point values"),
                spectral::fields_port("spec", is_direct ? Access::write : Access::read,
                                      {"coefficient"}, "spherical harmonics")},
      .parameters = {spectral::grid_parameter(), spectral::truncation_parameter(),
                     spectral::vector_parameter()},
      .cost =
          [](const Call& call, Cost& cost) {
            const SphereShape shape = shape_of(call);
            const auto points = static_cast<double>(shape.grid.points());
            cost.flops = static_cast<double>(call.extents[grid_port].points) *
                         (spectral::legendre_flops(shape.grid, shape.truncation) +
                          2.5 * points * std::log2(points / (2 * shape.grid.rows())));
          },
      .validate =
          [](const Call& call) { return spectral::validate_sphere(call, grid_port, spec_port); },
      .implementations = {sphere_implementation(direction, "4f")},
      .replaces = {name + "-legendre", name + "-fourier"},
      .takes_fields = true,
      .keeps_unit = true};
  if (is_direct) {
    codelet.implementations.push_back(sphere_implementation(direction, "astigmatic"));
    std::swap(codelet.replaces[0], codelet.replaces[1]);
  }
  add(catalog, std::move(codelet));
}

}  // namespace
}  // namespace optical

void add_optical_codelets(Catalog& catalog) {
  optical::add_transform(catalog, optical::Direction::direct);
  optical::add_transform(catalog, optical::Direction::inverse);
}

}  // namespace taskrun
