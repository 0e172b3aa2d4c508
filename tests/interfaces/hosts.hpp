#pragma once

#include <cstring>

#include "taskrun/codelet.hpp"
#include "tests/support/support.hpp"
#include "tools/bench/model_arrays.hpp"

namespace taskrun::test {

// y += alpha x, on vectors of `size`.
inline GraphBuilder accumulation() {
  GraphBuilder graph("accumulation");
  graph.parameter("size", 10, GraphBuilder::Type::integer).parameter("alpha", 1);
  graph.dimension("n", "size").buffer("x", {"n"}).buffer("y", {"n"});
  graph.input("x").input("y").output("y").task("axpy");
  return graph;
}

template <class Element>
Array vector_of(std::vector<Element>& values) {
  return {values.data(), {std::ssize(values)}};
}

template <class Action>
std::string refusal_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return (error.kind() == Error::Kind::bad_input ? "" : "failed: ") + std::string(error.what());
  }
  return "nothing was thrown";
}

// Plain, as bytes.
inline std::map<std::string, std::string> outputs_of(Job& job) {
  std::map<std::string, std::string> all;
  for (const BufferInfo& buffer : job.buffers()) {
    if (!buffer.is_output) continue;
    std::string& bytes = all[buffer.name];
    bytes.resize(std::accumulate(buffer.shape.begin(), buffer.shape.end(),
                                 std::int64_t{buffer.type == Array::Type::float64 ? 8 : 4},
                                 std::multiplies()));
    job.read(buffer.name, {bytes.data(), buffer.type, buffer.shape});
  }
  return all;
}

inline Job small(const GraphSource& graph, int columns, const Settings& options) {
  Job job(graph, options);
  job.set("columns", columns);
  job.set("levels", 20);
  job.set("steps", 2);
  return job;
}

class OnEachDevice : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (GetParam() == std::string("cuda") && !why_no_gpu().empty())
      GTEST_SKIP() << "no GPU: " << why_no_gpu();
  }
  static Settings options(Settings more = {}) {
    more.push_back({"devices", GetParam()});
    return more;
  }
};

#define ON_EACH_DEVICE(Suite)                                              \
  INSTANTIATE_TEST_SUITE_P(Devices, Suite, testing::Values("cpu", "cuda"), \
                           [](const auto& info) { return std::string(info.param); })

}  // namespace taskrun::test
