#include "devices/cuda/capture.hpp"
#include "devices/cuda/launch.cuh"

namespace taskrun {
namespace {

using OwnedGraph = Owned<cudaGraph_t, cudaGraphDestroy>;
using Instance = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

// The capture has begun. This ends it, whatever happens.
cudaGraph_t capture(std::span<const BoundTask> tasks, cudaStream_t stream,
                    const std::function<void()>& launch_last = {}) {
  cudaGraph_t captured = nullptr;
  try {
    for (const BoundTask& task : tasks) task.kernel->run(task.data.data(), task.blocks, stream);
  } catch (...) {
    if (cudaStreamEndCapture(stream, &captured) == cudaSuccess && !launch_last)
      cudaGraphDestroy(captured);
    throw;
  }
  if (launch_last) launch_last();
  check_cuda(cudaStreamEndCapture(stream, &captured), "to capture kernels");
  return captured;
}

Instance instantiate(const OwnedGraph& graph, cudaStream_t stream) {
  cudaGraphExec_t made = nullptr;
  check_cuda(cudaGraphInstantiate(&made, graph.get(), 0), "to build a graph");
  Instance instance(made);
  check_cuda(cudaGraphUpload(made, stream), "to upload a graph");
  check_cuda(cudaStreamSynchronize(stream), "to upload a graph");
  return instance;
}

class GraphReplay : public Replay {
 public:
  GraphReplay(std::span<const BoundTask> tasks, cudaStream_t stream) {
    check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal),
               "to start a capture");
    instance_ = instantiate(OwnedGraph(capture(tasks, stream)), stream);
  }

  void run(std::int64_t times, Stream stream) override {
    for (std::int64_t pass = 0; pass < times; ++pass)
      check_cuda(cudaGraphLaunch(instance_.get(), static_cast<cudaStream_t>(stream)),
                 "to launch a graph");
  }

 private:
  Instance instance_;
};

#if CUDART_VERSION >= 12040

struct LoopState {
  std::int64_t most_iterations;
  Iterator::Outcome outcome;
};

__global__ void end_test_kernel(cudaGraphConditionalHandle handle, EndTest test, LoopState* state) {
  const double value = test.precision == Precision::float64
                           ? *static_cast<const double*>(test.scalar)
                           : *static_cast<const float*>(test.scalar);
  state->outcome.value = value;
  const bool may_go_on = ++state->outcome.iterations < state->most_iterations;
  cudaGraphSetConditional(handle, may_go_on && isfinite(value) && fabs(value) > test.below);
}

class GraphLoop : public Iterator {
 public:
  GraphLoop(std::span<const BoundTask> tasks, const EndTest& test, Device& device)
      : device_(device), state_(device.allocate(sizeof(LoopState))) {
    cudaGraph_t made = nullptr;
    check_cuda(cudaGraphCreate(&made, 0), "to make a graph");
    const OwnedGraph graph(made);
    cudaGraphNodeParams loop{};
    loop.type = cudaGraphNodeTypeConditional;
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    check_cuda(cudaGraphConditionalHandleCreate(&loop.conditional.handle, made, 1,
                                                cudaGraphCondAssignDefault),
               "to make a loop's condition");
    cudaGraphNode_t node = nullptr;
    check_cuda(cudaGraphAddNode(&node, made, nullptr, NO_EDGE_DATA 0, &loop), "to make a loop");

    auto* const stream = static_cast<cudaStream_t>(device.own_stream());
    check_cuda(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr,
                                             nullptr, 0, cudaStreamCaptureModeThreadLocal),
               "to start a capture");
    capture(tasks, stream, [&] {
      end_test_kernel<<<1, 1, 0, stream>>>(loop.conditional.handle, test,
                                           reinterpret_cast<LoopState*>(state_.get()));
    });
    instance_ = instantiate(graph, stream);
  }

  Outcome run(std::int64_t most_iterations, Stream given) override {
    auto* const stream = static_cast<cudaStream_t>(given != nullptr ? given : device_.own_stream());
    LoopState state{most_iterations, {}};
    check_cuda(cudaMemcpyAsync(state_.get(), &state, sizeof state, cudaMemcpyHostToDevice, stream),
               "to start a loop");
    check_cuda(cudaGraphLaunch(instance_.get(), stream), "to launch a graph");
    device_.copy_to_host(&state, state_.get(), sizeof state, stream);
    return state.outcome;
  }

 private:
  Device& device_;
  Memory state_;
  Instance instance_;
};

#endif

}  // namespace

std::unique_ptr<Replay> capture_replay(std::span<const BoundTask> tasks, cudaStream_t stream) {
  return std::make_unique<GraphReplay>(tasks, stream);
}

#if CUDART_VERSION >= 12040
std::unique_ptr<Iterator> capture_loop(std::span<const BoundTask> tasks, const EndTest& test,
                                       Device& device) {
  return std::make_unique<GraphLoop>(tasks, test, device);
}
#else
std::unique_ptr<Iterator> capture_loop(std::span<const BoundTask>, const EndTest&, Device&) {
  return nullptr;
}
#endif

}  // namespace taskrun
