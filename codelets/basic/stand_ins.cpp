#include "codelets/basic/stand_ins.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "codelets/basic/elementwise.hpp"
#include "codelets/basic/synthetic.hpp"
#include "devices/choose_runner.hpp"
#include "devices/patterns/points.hpp"

namespace taskrun::basic {
namespace {

enum Argument { flops, bytes, value, parallelism };

// The work that the arguments ask for, shared evenly among the blocks of y.
template <class Real>
class IdleWork : public Kernel {
 protected:
  explicit IdleWork(const KernelSetup& setup)
      : spend(TASKRUN_CHOOSE_RUNNER(setup.device, synthetic, Real)) {
    const std::span<const double> arguments = setup.call.arguments;
    const auto blocks = static_cast<double>(setup.layouts.front().blocks());
    work.value = static_cast<Real>(arguments[value]);
    work.input_weight = 1 / static_cast<Real>(std::max<size_t>(setup.layouts.size() - 1, 1));
    work.block_elements = setup.layouts.front().block_elements();
    work.elements = setup.layouts.front().elements({0, setup.layouts.front().blocks()});
    work.multiply_adds_per_block = arguments[flops] / 2 / blocks;
    work.reads_per_block = arguments[bytes] / sizeof(double) / blocks;
    if (arguments[bytes] == 0) return;

    // Each task goes on where the last one stopped, so that it finds nothing in a cache.
    static std::atomic<std::int64_t> next_start;
    const auto reads = static_cast<std::int64_t>(arguments[bytes] / sizeof(double));
    work.ballast_start = next_start.fetch_add(reads % ballast_values) % ballast_values;
    ballast_ = setup.device.shared_zeros(ballast_values * std::int64_t{sizeof(double)});
    work.ballast = reinterpret_cast<const double*>(ballast_.get());
  }

  void (*spend)(const Synthetic<Real>&, void* const*, BlockRange, Stream);
  Synthetic<Real> work{};

 private:
  Memory ballast_;
};

template <class Real>
class SyntheticKernel : public IdleWork<Real> {
 public:
  explicit SyntheticKernel(const KernelSetup& setup) : IdleWork<Real>(setup) {
    this->work.inputs = static_cast<int>(setup.layouts.size()) - 1;
  }

  void run(void* const* data, BlockRange blocks, Stream stream) const override {
    this->spend(this->work, data, blocks, stream);
  }
};

template <class Real>
class OpaqueKernel : public IdleWork<Real> {
 public:
  explicit OpaqueKernel(const KernelSetup& setup)
      : IdleWork<Real>(setup),
        ports_(setup.layouts.size()),
        items_per_block_(setup.call.arguments[parallelism] /
                         static_cast<double>(setup.layouts.front().blocks())),
        fill_(TASKRUN_CHOOSE_RUNNER(setup.device, run_points, Fill<Real>)),
        add_(TASKRUN_CHOOSE_RUNNER(setup.device, run_points, Axpy<Real>)) {}

  void run(void* const* data, BlockRange blocks, Stream stream) const override {
    Synthetic<Real> work = this->work;
    const auto count = static_cast<double>(blocks.size());
    const std::int64_t elements = std::min(blocks.end * work.block_elements, work.elements) -
                                  blocks.first * work.block_elements;
    Real* const y = static_cast<Real*>(data[0]) + blocks.first * work.block_elements;

    // As one block, with no more elements than the task has parallel items.
    work.ballast_start +=
        static_cast<std::int64_t>(static_cast<double>(blocks.first) * work.reads_per_block);
    work.block_elements = static_cast<std::int64_t>(
        std::clamp(items_per_block_ * count, 1.0, static_cast<double>(elements)));
    work.multiply_adds_per_block *= count;
    work.reads_per_block *= count;
    void* const target = y;
    this->spend(work, &target, {0, 1}, stream);
    if (elements > work.block_elements)
      fill_({y + work.block_elements, work.value}, elements - work.block_elements, stream);
    for (size_t port = 1; port < ports_ && blocks.first == 0; ++port)
      add_({static_cast<const Real*>(data[port]), y, work.input_weight}, 1, stream);
  }

 private:
  size_t ports_;
  double items_per_block_;
  void (*fill_)(const Fill<Real>&, std::int64_t, Stream);
  void (*add_)(const Axpy<Real>&, std::int64_t, Stream);
};

std::string refuse_many_inputs(const Call& call) {
  if (call.extents.size() <= 1 + most_synthetic_inputs) return {};
  return fmt::format("synthetic takes at most {} buffers as x", most_synthetic_inputs);
}

void synthetic_cost(const Call& call, Cost& cost) {
  cost.flops = call.arguments[flops];
  cost.bytes += call.arguments[bytes];
}

void opaque_cost(const Call& call, Cost& cost) {
  const auto elements = static_cast<double>(call.extents[0].rows * call.extents[0].points);
  const auto element = static_cast<double>(element_bytes(ElementType::real, call.precision));
  cost = {call.arguments[flops], call.arguments[bytes] + elements * element,
          std::min(call.arguments[parallelism], elements)};
}

}  // namespace

void add_stand_ins(Catalog& catalog) {
  constexpr Range amount{.min = 0, .max = 1e18};
  std::vector<Parameter> parameters{
      {"flops", 0.0, "operations to spend, in double", ValueType::real, amount},
      {"bytes", 0.0, "memory to read, beside the ports", ValueType::real, amount},
      {"value", 0.0, "added to the result"}};
  add(catalog, {.name = "synthetic",
                .description = "y = value + the mean of every x, after a given amount of idle work",
                .ports = {{"y", Access::write}, {.name = "x", .repeated = true}},
                .parameters = parameters,
                .cost = synthetic_cost,
                .validate = refuse_many_inputs,
                .implementations = on_cpu_and_cuda<SyntheticKernel>(),
                .in_place = true});

  parameters.push_back({"parallelism",
                        1e9,
                        "the most items that can work side by side",
                        ValueType::real,
                        {.min = 1, .max = 1e18}});
  add(catalog,
      {.name = "opaque",
       .description = "a task of a study: it needs all of each x, of any shape, and does idle work",
       .ports = {{"y", Access::write},
                 {.name = "x", .reach = Reach::whole, .any_shape = true, .repeated = true}},
       .parameters = parameters,
       .cost = opaque_cost,
       .implementations = on_cpu_and_cuda<OpaqueKernel>()});
}

}  // namespace taskrun::basic
