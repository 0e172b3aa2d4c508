// fill, copy, axpy, dot, norm and largest. They take real buffers of any one shape.
#include "codelets/basic/circuits.hpp"
#include "codelets/basic/elementwise.hpp"
#include "codelets/basic/reduction.hpp"
#include "codelets/basic/stand_ins.hpp"
#include "devices/choose_runner.hpp"
#include "devices/patterns/points.hpp"

namespace taskrun {
namespace basic {
namespace {

template <template <class> class Body, class Real, int ports>
class Elementwise : public Kernel {
 public:
  explicit Elementwise(const KernelSetup& setup)
      : layout_(setup.layouts.front()),
        argument_(setup.call.arguments.empty() ? 0
                                               : static_cast<Real>(setup.call.arguments.front())),
        run_(TASKRUN_CHOOSE_RUNNER(setup.device, run_points, Body<Real>)) {}

  void run(void* const* data, BlockRange blocks, Stream stream) const override {
    const auto at = [&](int port) {
      return static_cast<Real*>(data[port]) + blocks.first * layout_.block_elements();
    };
    run_(Body<Real>::over(at(0), at(ports - 1), argument_), layout_.elements(blocks), stream);
  }

 private:
  BlockLayout layout_;
  Real argument_;
  void (*run_)(const Body<Real>&, std::int64_t, Stream);
};

template <class Real>
using FillKernel = Elementwise<Fill, Real, 1>;
template <class Real>
using CopyKernel = Elementwise<Copy, Real, 2>;
template <class Real>
using AxpyKernel = Elementwise<Axpy, Real, 2>;

// The ports are x, perhaps y, and the sums.
template <class Real, Result kind>
class BlockSumsKernel : public Kernel {
 public:
  explicit BlockSumsKernel(const KernelSetup& setup)
      : layout_(setup.layouts.front()),
        sums_port_(setup.layouts.size() - 1),
        run_(TASKRUN_CHOOSE_RUNNER(setup.device, sum_blocks, Real)) {}

  void run(void* const* data, BlockRange blocks, Stream stream) const override {
    run_(
        {static_cast<const Real*>(data[0]), static_cast<const Real*>(data[sums_port_ - 1]),
         static_cast<double*>(data[sums_port_]), layout_.rows, layout_.points, layout_.width, kind},
        blocks, stream);
  }

 private:
  BlockLayout layout_;
  size_t sums_port_;
  void (*run_)(const BlockSums<Real>&, BlockRange, Stream);
};

template <class Real, Result kind>
class TotalKernel : public Kernel {
 public:
  explicit TotalKernel(const KernelSetup& setup)
      : count_(setup.layouts.front().points),
        run_(TASKRUN_CHOOSE_RUNNER(setup.device, total, Real)) {}

  void run(void* const* data, BlockRange, Stream stream) const override {
    run_({static_cast<const double*>(data[0]), count_, static_cast<Real*>(data[1]), kind}, stream);
  }

 private:
  std::int64_t count_;
  void (*run_)(const Total<Real>&, Stream);
};

template <Result kind>
struct Reducing {
  template <class Real>
  using Blocks = BlockSumsKernel<Real, kind>;
  template <class Real>
  using All = TotalKernel<Real, kind>;
};

void two_flops_each(const Call&, Cost& cost) { cost.flops = 2 * cost.parallelism; }

void add_elementwise(Catalog& catalog) {
  add(catalog, {.name = "fill",
                .description = "y = value",
                .ports = {{"y", Access::write}},
                .parameters = {{"value", 0.0, "what every element becomes"}},
                .implementations = on_cpu_and_cuda<FillKernel>() + fill_on_fpga()});
  add(catalog, {.name = "copy",
                .description = "y = x",
                .ports = {{"x", Access::read}, {"y", Access::write}},
                .implementations = on_cpu_and_cuda<CopyKernel>() + copy_on_fpga(),
                .in_place = true,
                .keeps_unit = true});
  add(catalog, {.name = "axpy",
                .description = "y = y + alpha x",
                .ports = {{"x", Access::read}, {"y", Access::read_write}},
                .parameters = {{"alpha", 1.0, "the factor of x"}},
                .cost = two_flops_each,
                .implementations = on_cpu_and_cuda<AxpyKernel>() + axpy_on_fpga(),
                .in_place = true});
}

template <Result kind>
void add_reduction(Catalog& catalog, const std::string& name, const std::string& description,
                   const std::vector<Port>& inputs) {
  const Port result{"result", Access::write, std::vector<std::string>{}};
  const auto inputs_and = [&](const Port& last) {
    std::vector<Port> ports = inputs;
    ports.push_back(last);
    return ports;
  };
  const Reduction stages{name + " (blocks)", name + " (total)"};
  add(catalog,
      {.name = name, .description = description, .ports = inputs_and(result), .reduction = stages});
  add(catalog,
      {.name = stages.partial,
       .ports = inputs_and({.name = "sums", .access = Access::write, .type = ElementType::float64}),
       .cost = two_flops_each,
       .implementations =
           on_cpu_and_cuda<Reducing<kind>::template Blocks>() + block_sums_on_fpga<kind>(),
       .internal = true});
  add(catalog,
      {.name = stages.total,
       .ports = {{.name = "sums", .type = ElementType::float64, .reach = Reach::whole}, result},
       .cost = [](const Call&, Cost& cost) { cost.parallelism = total_lanes; },
       .implementations = on_cpu_and_cuda<Reducing<kind>::template All>() + total_on_fpga<kind>(),
       .internal = true});
}

}  // namespace
}  // namespace basic

void add_basic_codelets(Catalog& catalog) {
  basic::add_elementwise(catalog);
  using basic::Result;
  basic::add_reduction<Result::sum>(catalog, "dot", "result = the sum of x y over all elements",
                                    {{"x"}, {"y"}});
  basic::add_reduction<Result::root>(catalog, "norm", "result = the Euclidean norm of x", {{"x"}});
  basic::add_reduction<Result::largest>(catalog, "largest", "result = the largest magnitude in x",
                                        {{"x"}});
  basic::add_stand_ins(catalog);
  add(catalog, {.name = recording_codelet,
                .ports = {{.name = "x", .any_shape = true, .repeated = true}},
                .cost = [](const Call&, Cost& cost) { cost.bytes *= 2; },
                .implementations = {{DeviceKind::cpu, nullptr}},
                .internal = true,
                .duty = Duty::record});
}

}  // namespace taskrun
