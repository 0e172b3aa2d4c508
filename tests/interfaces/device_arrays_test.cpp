// A host that has arrays and work of its own on the GPU.
#ifdef TASKRUN_CUDA
#include <cuda_runtime_api.h>

#include <thread>

#include "tests/interfaces/hosts.hpp"

namespace taskrun::test {
namespace {

using testing::Each;
using testing::HasSubstr;

class GpuHost : public testing::Test {
 protected:
  void SetUp() override {
    if (!why_no_gpu().empty()) GTEST_SKIP() << "no GPU: " << why_no_gpu();
  }
  void TearDown() override {
    for (void* memory : allocations_) EXPECT_EQ(cudaFree(memory), cudaSuccess);
  }

  void* allocate(size_t bytes) {
    EXPECT_EQ(cudaMalloc(&allocations_.emplace_back(), bytes), cudaSuccess);
    return allocations_.back();
  }

  Array on_gpu(const std::vector<double>& values) {
    void* const memory = allocate(8 * values.size());
    cudaMemcpy(memory, values.data(), 8 * values.size(), cudaMemcpyDefault);
    return {memory, Array::Type::float64, {std::ssize(values)}};
  }

  static std::vector<double> contents(const Array& array, cudaStream_t stream = nullptr) {
    std::vector<double> values(array.shape.front());
    cudaMemcpyAsync(values.data(), array.data, 8 * values.size(), cudaMemcpyDefault, stream);
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    return values;
  }

 private:
  std::vector<void*> allocations_;
};

TEST_F(GpuHost, PhysicsInDeviceArraysGivesTheBitsOfHostArraysAndMovesNothing) {
  Job reference = small("physics", 1000, {{"devices", "cuda"}, {"standard-case", true}});
  reference.run();
  for (const std::int64_t nproma : {24, 1000}) {
    Job job = small("physics", 1000, {});
    const ModelArrays model(job, {nproma});
    for (const auto& entry : model.arrays) {
      Array array = entry.second;
      if (nproma == 1000 && array.shape.size() > 1) array.shape.erase(array.shape.begin());
      array.data = allocate(std::accumulate(array.shape.begin(), array.shape.end(),
                                            size_t{array.type == Array::Type::int32 ? 4U : 8U},
                                            std::multiplies()));
      job.bind(entry.first, array);
    }
    job.fill();
    job.run();
    EXPECT_EQ(job.report().bytes_moved + job.report().bytes_copied, 0);
    EXPECT_TRUE(outputs_of(job) == outputs_of(reference));
  }
}

TEST_F(GpuHost, RunsKeepTheirPlaceInTheHostsStream) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  for (const char* device : {"cuda", "cpu"}) {  // the second has to move the arrays
    GraphBuilder graph("pinned");
    graph.dimension("n", 1000).buffer("x", {"n"}).buffer("y", {"n"});
    graph.input("x").input("y").output("y").task("axpy", {}, {}, device);
    const Array x = on_gpu(std::vector<double>(1000, 1));
    const Array y = on_gpu(std::vector<double>(1000, 0));
    const Array late = on_gpu(std::vector<double>(1000, 5));
    Job job(graph);
    job.bind("x", x);
    job.bind("y", y);
    job.use_stream(stream);
    job.run();
    cudaLaunchHostFunc(
        stream, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); },
        nullptr);
    cudaMemcpyAsync(x.data, late.data, 8000, cudaMemcpyDefault, stream);
    job.start();
    job.start();
    EXPECT_EQ(cudaStreamQuery(stream),
              device == std::string("cuda") ? cudaErrorNotReady : cudaSuccess);
    EXPECT_THAT(contents(y, stream), Each(11));
  }
  cudaStreamDestroy(stream);
}

TEST_F(GpuHost, HostAndDeviceArraysMixAndSwap) {
  std::vector<double> x(5000, 2);
  const Array first = on_gpu(std::vector<double>(5000, 0));
  const Array second = on_gpu(std::vector<double>(5000, 100));
  Job job(accumulation());
  job.bind("x", vector_of(x));
  for (const Array& y : {first, second, first}) {
    job.bind("y", y);
    job.run();
  }
  EXPECT_THAT(contents(first), Each(4));
  EXPECT_THAT(contents(second), Each(102));
  EXPECT_EQ(job.report().plans, 1);
  job.option("devices", "cpu");
  EXPECT_THAT(refusal_of([&] { job.run(); }), HasSubstr("'y' is in the memory of cuda0"));
}

TEST_F(GpuHost, ACallbackPutsItsOwnWorkIntoThePlan) {
  add_codelet({"clear", {{"y", Intent::write, {"n"}}}}, {.cuda = [](const Block& block) {
                cudaMemsetAsync(block.data[0], 0, 8 * block.columns,
                                static_cast<cudaStream_t>(block.stream));
              }});
  std::vector<double> y(3000, 1);
  Job job(GraphBuilder("own").dimension("n", 3000).output("y").task("clear"));
  job.bind("y", vector_of(y));
  job.run();
  EXPECT_THAT(y, Each(0));
}

TEST_F(GpuHost, ItsAllocationSurvivesTheFirstStartWithAnEmptyCache) {
  const Array own = on_gpu(std::vector<double>(1000, 7));
  ScratchFolder folder;
  const char* const usual = std::getenv("TASKRUN_CACHE");
  const std::string before = usual != nullptr ? usual : "";
  const std::filesystem::path cache = std::filesystem::path(folder.write("note", "")).parent_path();
  setenv("TASKRUN_CACHE", cache.c_str(), 1);
  small("cloudsc", 100, {{"devices", "cuda"}, {"standard-case", true}}).run();
  setenv("TASKRUN_CACHE", before.c_str(), 1);
  EXPECT_TRUE(exists(cache / "starpu-bus"));
  EXPECT_THAT(contents(own), Each(7));
}

}  // namespace
}  // namespace taskrun::test
#endif
