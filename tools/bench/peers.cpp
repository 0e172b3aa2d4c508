#include "tools/bench/peers.hpp"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/version.h>

#include <deque>

#ifdef TASKRUN_TASKFLOW
#include <taskflow/taskflow.hpp>
#endif

namespace taskrun {
namespace {

// Calls add(body) for each task, then precede(from, to) for each edge.
template <class Add, class Precede>
void build(const StencilDag& dag, const std::vector<KernelCall>& calls, const Add& add,
           const Precede& precede) {
  for (int task = 0; task < dag.tasks(); ++task) {
    if (calls.empty())
      add([] {});
    else
      add([call = &calls[task]] { (*call)(); });
  }
  for (int task = dag.width; task < dag.tasks(); ++task) {
    const int place = task % dag.width;
    dag.for_each_neighbour(place,
                           [&](int other) { precede(task - place - dag.width + other, task); });
  }
}

double flow_graph_seconds(const StencilDag& dag, const std::vector<KernelCall>& calls, int threads,
                          int repeats) {
  namespace flow = tbb::flow;
  return tbb::task_arena(threads).execute([&] {
    flow::graph graph;
    std::deque<flow::continue_node<flow::continue_msg>> nodes;
    build(
        dag, calls,
        [&](auto body) {
          nodes.emplace_back(graph, [body](const flow::continue_msg&) { body(); });
        },
        [&](int from, int to) { flow::make_edge(nodes[from], nodes[to]); });
    return median_seconds(repeats, [&] {
      for (int first = 0; first < dag.width; ++first) nodes[first].try_put({});
      graph.wait_for_all();
    });
  });
}

#ifdef TASKRUN_TASKFLOW
double taskflow_seconds(const StencilDag& dag, const std::vector<KernelCall>& calls, int threads,
                        int repeats) {
  tf::Executor executor(threads);
  tf::Taskflow graph;
  std::vector<tf::Task> tasks;
  build(
      dag, calls, [&](auto body) { tasks.push_back(graph.emplace(body)); },
      [&](int from, int to) { tasks[from].precede(tasks[to]); });
  return median_seconds(repeats, [&] { executor.run(graph).wait(); });
}
#endif

}  // namespace

std::vector<PeerRuntime> peer_runtimes() {
  std::vector<PeerRuntime> peers{
      {fmt::format("oneTBB {}.{} flow graph", TBB_VERSION_MAJOR, TBB_VERSION_MINOR),
       flow_graph_seconds}};
#ifdef TASKRUN_TASKFLOW
  peers.push_back({fmt::format("Taskflow {}", tf::version()), taskflow_seconds});
#endif
  return peers;
}

}  // namespace taskrun
