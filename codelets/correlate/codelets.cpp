#include <fmt/core.h>

#include <cmath>

#include "codelets/correlate/direct.hpp"
#include "codelets/correlate/methods.hpp"
#include "codelets/optical/image_correlator.hpp"
#include "codelets/spectral/declarations.hpp"
#include "devices/fpga/circuits.hpp"

namespace taskrun {
namespace correlate {
namespace {

// Each of its rows is a field to the runtime, which keeps it a plain array.
Port pattern(Access access) {
  return {.name = "pattern",
          .access = access,
          .dimensions = std::vector<std::string>{"pattern_x", "pattern_y"},
          .description = "the weights",
          .reach = access == Access::read ? Reach::whole : Reach::own_tile};
}

std::string validate(const Call& call) {
  constexpr std::int64_t most_pixels = 1 << 30;
  const Extent weights = call.extents[pattern_port];
  const std::int64_t pixels = call.extents[image_port].rows;
  const auto nx = static_cast<std::int64_t>(call.arguments[0]);
  if (pixels > most_pixels) return fmt::format("an image can have {} pixels at most", most_pixels);
  if (pixels % nx != 0)
    return fmt::format("an image has {} pixels, which make no rows of nx = {}", pixels, nx);
  if (weights.rows > nx || weights.points > pixels / nx)
    return fmt::format("the pattern of {} x {} weights is larger than the image, of {} x {} pixels",
                       weights.rows, weights.points, nx, pixels / nx);
  return {};
}

// It reads a pixel and a weight for each term.
template <class Real>
Circuit circuit_of(const CircuitCall& call) {
  const Window window = window_of(call);
  Circuit circuit = circuit_over_reals<DirectSumsOnChip<Real>, Real, 3, Window>(
      "codelets/correlate/direct.hpp", call);
  circuit.tables = [table = table_of(window)](Device&) { return std::vector<Table>{table}; };
  circuit.cycles = circuit.port_bytes[result_port] / sizeof(Real) * window.width * window.height;
  circuit.operations = 2 * circuit.cycles;
  circuit.port_bytes[image_port] = circuit.port_bytes[pattern_port] = circuit.cycles * sizeof(Real);
  return circuit;
}

// Its weights add up to 1.
template <class Real>
class BellKernel : public Kernel {
 public:
  explicit BellKernel(const KernelSetup& setup)
      : across_(bell(setup.layouts[0].rows)), down_(bell(setup.layouts[0].points)) {}

  void run(void* const* data, BlockRange rows, Stream) const override {
    Real* to = static_cast<Real*>(data[0]) + rows.first * std::ssize(across_);
    for (std::int64_t row = rows.first; row < rows.end; ++row)
      for (const double weight : across_) *to++ = static_cast<Real>(weight * down_[row]);
  }

 private:
  static std::vector<double> bell(std::int64_t size) {
    std::vector<double> weights(size);
    double total = 0;
    for (std::int64_t at = 0; at < size; ++at)
      total += weights[at] = std::exp(
          -std::pow(2 * static_cast<double>(2 * at + 1 - size) / static_cast<double>(size), 2));
    for (double& weight : weights) weight /= total;
    return weights;
  }

  std::vector<double> across_, down_;
};

}  // namespace
}  // namespace correlate

void add_correlate_codelets(Catalog& catalog) {
  using namespace correlate;
  add(catalog,
      {.name = "correlate",
       .description = "the 2-D correlation or convolution of images with a pattern",
       .ports = {spectral::fields_port("image", Access::read, {"y", "x"}, "the images"),
                 spectral::fields_port("result", Access::write, {"y", "x"}, "the weighted sums"),
                 pattern(Access::read)},
       .parameters = {{"nx", {}, "pixels in a row", ValueType::integer, {.min = 1, .max = 1 << 30}},
                      {"convolve", 0.0, "turn the pattern round", ValueType::boolean},
                      {"periodic", 0.0, "else an image is zero beyond its edges",
                       ValueType::boolean}},
       .cost = [](const Call& call, Cost& cost) { cost.flops = flops_of(call); },
       .validate = validate,
       .implementations = on_cpu_and_cuda(&prepare_correlation) +
                          on_fpga([](auto real, const CircuitCall& call) {
                            return circuit_of<decltype(real)>(call);
                          }) +
                          optical::correlation_implementation(window_of),
       .takes_fields = true,
       .gpu_table_bytes = working_bytes});
  add(catalog, {.name = "correlate-bell",
                .description = "a Gaussian pattern that smooths",
                .ports = {pattern(Access::write)},
                .implementations = {{DeviceKind::cpu, prepare<BellKernel>}},
                .takes_fields = true});
}

}  // namespace taskrun
