#include <fmt/core.h>

#include "codelets/structured/declarations.hpp"

namespace taskrun {
namespace structured {
namespace {

std::string fault_of(int axes, const Call& call) {
  constexpr std::int64_t largest = std::numeric_limits<std::int32_t>::max() / 2;
  const Extent box = call.extents.front();
  const auto line = static_cast<std::int64_t>(call.arguments[line_argument]);
  if (std::max(box.rows, box.points) > largest || line > 1 << 24)
    return fmt::format("a plane can have {} cells at most, and a line {}", largest, 1 << 24);
  if (axes == 2 ? box.rows != line : box.rows % line != 0)
    return fmt::format("with {} axes, a plane of {} cells cannot have lines of {}", axes, box.rows,
                       line);
  return call.arguments[passes_argument] > 2 && options_of<double>(call.arguments).is_infinite
             ? "the infinite gauge has two passes at most; set gauge=standard"
             : "";
}

template <int axes>
void add_stages(Catalog& catalog) {
  const auto stage = [&]<class Stage>(Stage, Codelet codelet, bool is_first_pass = false) {
    codelet.implementations = stencil_implementations<Stage>(
        "codelets/structured/bodies.hpp",
        [is_first_pass]<class Real>(Real, std::span<const double> arguments) {
          return is_first_pass ? Options<Real>{} : options_of<Real>(arguments);
        });
    add(catalog, std::move(codelet));
  };
  stage(Update<axes>(),
        codelet_of(axes, "upwind", "MPDATA's first pass", {"psi", "c*"}, {"latest"}, 8 * axes),
        true);
  stage(Antidiffusive<axes>(),
        codelet_of(axes, "antidiffusive", "the Courant numbers that undo its diffusion",
                   {"latest", "c*"}, {"a*"}, 11 * axes * axes));
  stage(Limiter<axes>(),
        codelet_of(axes, "limiter", "how much of their flux keeps each cell in its bounds",
                   {"psi", "latest", "a*"}, {"entering", "leaving"}, 20 + 16 * axes));
  stage(Update<axes>(),
        codelet_of(axes, "update", "applies their flux", {"latest", "a*"}, {"next"}, 8 * axes));
  stage(LimitedUpdate<axes>(),
        codelet_of(axes, "limited-update", "applies what the limiter allows of it",
                   {"latest", "a*", "entering", "leaving"}, {"next"}, 16 * axes));
  stage(Limit<axes>(), codelet_of(axes, "limit", "the Courant numbers that it allows",
                                  {"a*", "entering", "leaving"}, {"c*"}, 5 * axes));
  stage(Outflow<axes>(), codelet_of(axes, "outflow", "the share of a cell that leaves it in a step",
                                    {"c*"}, {"outflow"}, 4 * axes));
  stage(Deficit(),
        codelet_of(axes, "deficit", "how far the tracer is below 0", {"psi"}, {"deficit"}, 2));
}

}  // namespace

std::string full_name(int axes, const std::string& name) {
  return fmt::format("mpdata-{}d-{}", axes, name);
}

Port box_port(std::string name, Access access) {
  return {std::move(name), access, {{"y", "z", "x"}}};
}

Codelet codelet_of(int axes, const std::string& name, const std::string& description,
                   const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                   double flops, int reach) {
  std::vector<Port> ports;
  for (const Access access : {Access::read, Access::write}) {
    for (const std::string& port : access == Access::read ? inputs : outputs) {
      for (int axis = 0; axis < (port.ends_with('*') ? axes : 1); ++axis) {
        ports.push_back(
            box_port(port.ends_with('*') ? std::string{port[0], "xyz"[axis]} : port, access));
        if (access == Access::write) continue;
        ports.back().reach = Reach::halo;
        ports.back().halo = reach;
        ports.back().wraps = true;
      }
    }
  }
  return {.name = full_name(axes, name),
          .description = description,
          .ports = std::move(ports),
          .parameters = {{"line", {}, "cells along the last axis", ValueType::integer, {.min = 1}},
                         {.name = "gauge",
                          .default_value = 0,
                          .help = "the form of the corrective flux",
                          .type = ValueType::choice,
                          .range = {0, 1},
                          .choices = {"infinite", "standard"}},
                         {"cross_terms", 2.0, "of three axes", ValueType::integer, {1, 2}},
                         {"passes", 2.0, "of the whole step", ValueType::integer, {.min = 1}}},
          .cost = [flops](const Call&, Cost& cost) { cost.flops = flops * cost.parallelism; },
          .validate = std::bind_front(fault_of, axes),
          .takes_fields = true};
}

}  // namespace structured

void add_structured_codelets(Catalog& catalog) {
  structured::add_stages<2>(catalog);
  structured::add_stages<3>(catalog);
  structured::add_fused_steps(catalog);
  structured::add_inputs(catalog);
}

}  // namespace taskrun
