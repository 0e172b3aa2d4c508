#include <thread>

#include "taskrun/taskrun.h"
#include "tests/interfaces/hosts.hpp"

namespace taskrun::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

GraphBuilder graph_with(const std::string& codelet) {
  GraphBuilder graph("own");
  graph.dimension("level", 3).dimension("column", 1000).input("T").output("T").task(codelet);
  return graph;
}

struct Field {
  explicit Field(Job& job) { job.bind("T", {values.data(), {42, 3, 24}}); }

  std::vector<double> values = std::vector<double>(size_t{42} * 3 * 24);
};

const CodeletInfo::Port field_port{"T", Intent::read_write};

TEST(UsersCodelets, ACallbackGetsEachColumnOnceAndOneBlockAtATime) {
  std::atomic<int> inside = 0;
  bool has_overlapped = false;
  add_codelet({"number", {field_port}, {{"base", 5}}, 1e6}, {[&](const Block& block) {
                has_overlapped |= ++inside > 1;
                std::this_thread::sleep_for(std::chrono::microseconds(200));
                for (std::int64_t row = 0; row < block.rows[0]; ++row)
                  for (std::int64_t at = 0; at < block.columns; ++at)
                    block.port<double>(0)[row * block.nproma + at] +=
                        block.parameters[0] + static_cast<double>(block.first_column + at);
                --inside;
              }});
  Job job(graph_with("number"), {{"devices", "cpu"}});
  const Field field(job);
  job.run();
  const BlockLayout layout{3, 1000, 24};
  for (int column = 0; column < 1008; ++column)
    ASSERT_EQ(field.values[layout.index(2, column)], column < 1000 ? column + 5 : 0);
  EXPECT_FALSE(has_overlapped);
}

TEST(UsersCodelets, ACallbackMayAddUpAScalar) {
  add_codelet({"total", {field_port, {"sum", Intent::write, {}}}}, {[](const Block& block) {
                double& sum = *block.port<double>(1);
                sum = (block.first_column == 0 ? 0 : sum) + static_cast<double>(block.columns);
              }});
  Job job(graph_with("total").output("sum"), {{"devices", "cpu"}});
  const Field field(job);
  double sum = -1;
  job.bind("sum", {&sum, {}});
  job.run();
  EXPECT_EQ(sum, 1000);
}

TEST(UsersCodelets, WhateverOneThrowsNamesItsTaskAndTheJobGoesOn) {
  std::function<void()> mischief;
  add_codelet({"moody", {field_port}, {}, 1e6},
              {.cpu = [&](const Block&) { mischief(); }, .is_thread_safe = true});
  for (const char* policy : {"taskrun", "lws"}) {
    Job job(graph_with("moody"), {{"devices", "cpu"}, {"policy", policy}});
    const Field field(job);
    mischief = [] { throw std::domain_error("negative water"); };
    EXPECT_THAT(refusal_of([&] { job.run(); }),
                AllOf(HasSubstr("failed: own:"), HasSubstr("task 'moody' failed: negative water")));
    mischief = [] { throw 42; };
    job.start();
    EXPECT_THAT(refusal_of([&] { job.wait(); }), HasSubstr("task 'moody' failed"));
    mischief = [&] { job.run(); };
    EXPECT_THAT(refusal_of([&] { job.run(); }), HasSubstr("the job is in another call"));
    mischief = [] {};
    EXPECT_EQ(refusal_of([&] { job.run(); }), "nothing was thrown");
  }
}

TEST(UsersCodelets, OurThreadsHaveLargeStacksAndAnEndingJobHoldsUpNoOther) {
  Job other(accumulation());
  std::atomic<size_t> smallest = SIZE_MAX;
  add_codelet({"deep", {field_port}, {}, 1e6}, {[&](const Block&) {
                pthread_attr_t attributes;
                pthread_getattr_np(pthread_self(), &attributes);
                size_t bytes = 0;
                pthread_attr_getstacksize(&attributes, &bytes);
                pthread_attr_destroy(&attributes);
                smallest = std::min<size_t>(smallest, bytes);
                EXPECT_EQ(other.get("alpha"), 1);
              }});
  for (const char* policy : {"taskrun", "lws"}) {
    std::optional<Job> job(std::in_place, graph_with("deep"),
                           Settings{{"devices", "cpu"}, {"policy", policy}});
    const Field field(*job);
    job->start();
    job.reset();
  }
  EXPECT_THAT(smallest.load(), AllOf(testing::Ge(64U << 20), testing::Lt(SIZE_MAX)));
}

TEST(UsersCodelets, WrongDeclarationsAreRefused) {
  const Callbacks idle{[](const Block&) {}, {}, Array::Type::float32};
  const auto refusal = [&](const CodeletInfo& info) {
    return refusal_of([&] { add_codelet(info, idle); });
  };
  EXPECT_THAT(refusal({"axpy", {field_port}}), HasSubstr("taskrun ships one"));
  EXPECT_THAT(refusal({"a", {}}), HasSubstr("a port that it writes"));
  EXPECT_THAT(refusal({"a", {field_port, field_port}}), HasSubstr("a name of its own"));
  EXPECT_THAT(refusal({"a", {field_port, {"u", Intent::read, {"level"}}}}),
              HasSubstr("port 'u' must end"));
  add_codelet({"single", {field_port}}, idle);
  Job job(graph_with("single"));
  const Field field(job);
  EXPECT_THAT(refusal_of([&] { job.run(); }), HasSubstr("written for single precision"));
}

TEST(CInterface, NullAndStaleHandlesAreErrors) {
  taskrun_job* job = nullptr;
  EXPECT_EQ(taskrun_run(job), TASKRUN_BAD_INPUT);
  EXPECT_THAT(taskrun_error(), HasSubstr("null"));
  EXPECT_EQ(taskrun_create("phisics", &job), TASKRUN_BAD_INPUT);
  EXPECT_THAT(taskrun_error(), HasSubstr("'physics'"));
  EXPECT_EQ(taskrun_create(nullptr, &job), TASKRUN_BAD_INPUT);
  EXPECT_EQ(taskrun_create("physics", nullptr), TASKRUN_BAD_INPUT);
  ASSERT_EQ(taskrun_create("physics", &job), TASKRUN_OK);
  double value = 0;
  const taskrun_array shapeless{&value, TASKRUN_FLOAT64, 3, nullptr, nullptr, 0};
  const taskrun_array typeless{&value, 9, 0, nullptr, nullptr, 0};
  EXPECT_THAT((std::vector{taskrun_bind(job, "PT", nullptr), taskrun_bind(job, nullptr, &typeless),
                           taskrun_bind(job, "PT", &shapeless), taskrun_bind(job, "PT", &typeless),
                           taskrun_set(job, nullptr, 1), taskrun_get(job, "dt", nullptr),
                           taskrun_option(job, "threads", nullptr), taskrun_acquire(job, "PT", 7),
                           taskrun_get_report(job, nullptr), taskrun_add_codelet(nullptr),
                           taskrun_add_plugin("absent.so")}),
              Each(TASKRUN_BAD_INPUT));
  EXPECT_EQ(taskrun_get(job, "dt", &value), TASKRUN_OK);
  EXPECT_EQ(value, 450);
  EXPECT_EQ(taskrun_destroy(job), TASKRUN_OK);

  taskrun_job* next = nullptr;
  ASSERT_EQ(taskrun_create("physics", &next), TASKRUN_OK);
  EXPECT_EQ(taskrun_run(job), TASKRUN_BAD_INPUT);
  EXPECT_THAT(taskrun_error(), HasSubstr("stale"));
  EXPECT_EQ(taskrun_destroy(job), TASKRUN_BAD_INPUT);
  EXPECT_EQ(taskrun_destroy(next), TASKRUN_OK);
}

TEST(CInterface, ACallbacksErrorCodeFailsTheRun) {
  int status = 7;
  const taskrun_port port{"T", TASKRUN_READ_WRITE, nullptr, nullptr, 0};
  taskrun_codelet codelet{};
  codelet.name = "coded";
  codelet.ports = &port;
  codelet.port_count = 1;
  codelet.cpu = [](const taskrun_block*, void* context) { return *static_cast<int*>(context); };
  codelet.context = &status;
  ASSERT_EQ(taskrun_add_codelet(&codelet), TASKRUN_OK);
  taskrun_job* job = nullptr;
  ASSERT_EQ(taskrun_create_from_text("own", graph_with("coded").text().c_str(), &job), TASKRUN_OK);
  std::vector<double> values(3000);
  const std::array<std::int64_t, 3> shape{50, 3, 20};
  const taskrun_array array{values.data(), TASKRUN_FLOAT64, 3, shape.data(), nullptr, 0};
  ASSERT_EQ(taskrun_bind(job, "T", &array), TASKRUN_OK);
  EXPECT_EQ(taskrun_run(job), TASKRUN_RUN_FAILED);
  EXPECT_THAT(taskrun_error(), HasSubstr("task 'coded' failed: it returned 7"));
  status = 0;
  EXPECT_EQ(taskrun_run(job), TASKRUN_OK);
  taskrun_destroy(job);
}

}  // namespace
}  // namespace taskrun::test
