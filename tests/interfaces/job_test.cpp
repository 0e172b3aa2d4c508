#include <sys/mman.h>

#include <future>

#include "tests/interfaces/hosts.hpp"

namespace taskrun::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using HostJob = OnEachDevice;
ON_EACH_DEVICE(HostJob);

// What is not a column's value becomes NaN.
void poison_padding(const ModelArrays& model, int columns) {
  for (const auto& entry : model.arrays) {
    const Array& array = entry.second;
    if (array.shape.size() < 3) continue;
    const std::int64_t size = array.type == Array::Type::float64 ? 8 : 4;
    const std::int64_t width = array.shape.back();
    const std::int64_t rows = std::accumulate(array.shape.begin() + 1, array.shape.end() - 1,
                                              std::int64_t{1}, std::multiplies());
    const BlockLayout layout{rows, columns, width};
    for (std::int64_t row = 0; row < rows; ++row)
      for (std::int64_t point = columns; point < layout.blocks() * width; ++point)
        std::memset(static_cast<char*>(array.data) + layout.index(row, point) * size, 0xFF, size);
  }
}

TEST_P(HostJob, AnyNpromaAndAlignmentGiveTheSameBitsInPlace) {
  constexpr int columns = 203;
  for (const char* graph : {"physics", "cloudsc"}) {
    for (const char* precision : {"double", "single"}) {
      Job own = small(graph, columns, options({{"precision", precision}, {"standard-case", true}}));
      own.run();
      const auto expected = outputs_of(own);
      for (const ModelArrays::Shape& shape : std::vector<ModelArrays::Shape>{
               {1}, {8}, {13, 8}, {24}, {32, 8}, {100}, {128, 16}, {256}}) {
        SCOPED_TRACE(fmt::format("{}, {}, nproma {}", graph, precision, shape.nproma));
        Job job = small(graph, columns, options({{"precision", precision}}));
        const ModelArrays model(job, shape);
        job.fill();
        poison_padding(model, columns);
        job.run();
        EXPECT_EQ(job.report().bytes_copied, 0);
        EXPECT_TRUE(outputs_of(job) == expected);
      }
    }
  }
}

TEST_P(HostJob, NothingBehindAVectorIsTouched) {
  constexpr std::int64_t page = 4096;
  auto* const pages = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + page, page, PROT_NONE);
  const std::span last(reinterpret_cast<double*>(pages + page) - 37, 37);
  {
    Job job = small("physics", 37, options({{"standard-case", true}}));
    job.bind("precipitation", {last.data(), {37}});
    job.run();
    EXPECT_GT(std::reduce(last.begin(), last.end()), 0);
  }
  for (const char* codelet : {"synthetic", "opaque"}) {
    GraphBuilder graph("stand-in");
    graph.dimension("n", 37).buffer("y", {"n"}).output("y").task(codelet, {}, {{"value", 3}});
    Job job(graph, options());
    job.bind("y", {last.data(), {37}});
    job.run();
    EXPECT_THAT(std::vector(last.begin(), last.end()), Each(3));
  }
  munmap(pages, 2 * page);
}

TEST_P(HostJob, SharedArraysAreReadAndWrittenByEachRun) {
  std::vector<float> x(5001, 1), y(5001, 10);
  Job job(accumulation(), options());
  job.bind("x", vector_of(x));
  job.bind("y", vector_of(y));
  job.run();
  EXPECT_THAT(y, Each(11));
  std::fill(x.begin(), x.end(), 2);
  std::fill(y.begin(), y.end(), 20);
  job.start();
  job.wait();
  EXPECT_THAT(y, Each(22));
  EXPECT_EQ(job.get("size"), 5001);
}

TEST_P(HostJob, ResidentArraysMoveOnlyWhenAcquired) {
  std::vector<double> x(100, 1), y(100, 0);
  Job job(accumulation(), options());
  job.bind("x", vector_of(x), Residence::resident);
  job.bind("y", vector_of(y), Residence::resident);
  for (int run = 0; run < 3; ++run) job.start();
  EXPECT_EQ(job.report().bytes_moved, 0);
  job.acquire("y", Intent::read);
  EXPECT_THAT(y, Each(3));
  job.run();
  job.acquire("x", Intent::write);
  std::fill(x.begin(), x.end(), 10);
  job.run();
  job.run();
  job.acquire("y");
  EXPECT_THAT(y, Each(24));
  y.assign(100, -10);
  job.run();
  job.unbind("y");
  EXPECT_THAT(y, Each(0));
}

TEST_P(HostJob, AnotherArrayTakesEffectOnTheNextRunOfTheSamePlan) {
  for (const Residence residence : {Residence::shared, Residence::resident}) {
    std::vector<double> x(100, 1), first(100, 0), second(100, 50);
    Job job(accumulation(), options());
    job.bind("x", vector_of(x), residence);
    job.bind("y", vector_of(first), residence);
    job.run();
    job.run();
    job.unbind("y");
    EXPECT_THAT(refusal_of([&] { job.run(); }), HasSubstr("'y' is not bound"));
    job.bind("y", vector_of(second), residence);
    job.run();
    job.bind("y", vector_of(first), residence);
    job.run();
    job.acquire("y");
    EXPECT_THAT(first, Each(3));
    EXPECT_THAT(second, Each(51));
    EXPECT_EQ(job.report().plans, 1);
  }
}

TEST_P(HostJob, ANewTimeStepNeedsNoPlanAndGivesWhatANewJobWould) {
  Job changed = small("physics", 70, options({{"standard-case", true}}));
  changed.run();
  changed.fill();
  changed.set("dt", 200);
  changed.run();
  Job fresh = small("physics", 70, options({{"standard-case", true}}));
  fresh.set("PTSPHY", 200);
  fresh.run();
  EXPECT_TRUE(outputs_of(changed) == outputs_of(fresh));
  EXPECT_EQ(changed.report().plans, 1);
  EXPECT_THAT(changed.report().json, HasSubstr("\"dt\": 200"));
}

TEST_P(HostJob, TheStateOutlivesANewPlan) {
  const auto temperature_after = [](std::initializer_list<int> runs) {
    Job job = small("physics", 70, options({{"standard-case", true}}));
    std::vector<double> humidity(size_t{3} * 20 * 24);
    job.set("radiation_every", 1);
    job.bind("PQ", {humidity.data(), {3, 20, 24}}, Residence::resident);
    job.fill();
    for (const int steps : runs) {
      job.set("steps", steps);
      job.run();
    }
    return outputs_of(job).at("PT");
  };
  EXPECT_TRUE(temperature_after({1, 3, 2}) == temperature_after({6}));
}

TEST_P(HostJob, UnboundStateOutlivesOtherOptionsAndAFailedPlan) {
  const auto second_rain = [](const std::function<void(Job&)>& between) {
    Job job =
        small("physics", 70, options({{"standard-case", true}, {"outputs", "precipitation"}}));
    job.run();
    between(job);
    job.run();
    std::vector<double> rain(70);
    job.read("precipitation", vector_of(rain));
    return rain;
  };
  const std::vector<double> expected = second_rain([](Job&) {});
  EXPECT_EQ(second_rain([](Job& job) {
              job.option("plan", "absent.pb");
              job.option("devices", "");
              EXPECT_THAT(refusal_of([&] { job.run(); }), HasSubstr("absent.pb"));
              job.option("plan", "");
              job.option("devices", GetParam());
            }),
            expected);
  EXPECT_THAT(second_rain([](Job& job) {
                job.option("precision", "single");
                job.plan();
                job.option("precision", "double");
              }),
              testing::Pointwise(testing::DoubleNear(1e-4), expected));
}

TEST(HostJobInput, NoSourceStandsInForAnArrayThatWasUnbound) {
  Job job = small("physics", 24, {{"devices", "cpu"}, {"standard-case", true}});
  std::vector<double> temperature(size_t{20} * 24);
  job.bind("PT", {temperature.data(), {20, 24}});
  job.fill();
  job.unbind("PT");
  EXPECT_THAT(refusal_of([&] { job.run(); }), HasSubstr("'PT' is not bound any more"));
  job.fill();
  job.use_stream(nullptr);
  EXPECT_EQ(refusal_of([&] { job.run(); }), "nothing was thrown");
}

TEST_P(HostJob, ArraysThatRotateOrArePlainAreCopiedAndTheJobSaysSo) {
  GraphBuilder graph("fibonacci");
  graph.dimension("row", 2).dimension("n", 300);
  graph.buffer("x", {"row", "n"}).buffer("y", {"row", "n"});
  graph.input("x").input("y").output("x").output("y");
  graph.begin_loop(3).task("axpy").rotate({"x", "y"}).end_loop();
  for (const Residence residence : {Residence::shared, Residence::resident}) {
    std::vector<double> x(600, 1), y(600, 1);
    Job job(graph, options({{"quiet", true}}));
    job.bind("x", {x.data(), {2, 300}}, residence);
    job.bind("y", {y.data(), {3, 2, 100}}, residence);
    job.run();
    job.run();
    job.acquire("x");
    job.acquire("y");
    EXPECT_THAT(x, Each(21));
    EXPECT_THAT(y, Each(13));
    EXPECT_EQ(job.report().bytes_copied, residence == Residence::shared ? 4 * 600 * 8 : 0);
    EXPECT_THAT(job.report().notices, ElementsAre(HasSubstr("the graph rotates it")));
  }
}

TEST_P(HostJob, ABoundTemporaryIsAnOutput) {
  Job job = small("physics", 24, options({{"standard-case", true}}));
  std::vector<double> heating(size_t{20} * 24);
  job.bind("PHRLW", {heating.data(), {20, 24}});
  job.run();
  EXPECT_THAT(heating, Each(AllOf(testing::Ne(0), testing::Gt(-0.01), testing::Lt(0.01))));
}

TEST_P(HostJob, TwoGraphsOfDifferentSizesRunFromTwoThreads) {
  const auto stepped = [](const char* graph, int columns, int nproma, const char* policy) {
    Job job = small(graph, columns, options({{"policy", policy}}));
    const ModelArrays model(job, {nproma});
    job.fill();
    for (int step = 0; step < 20; ++step) job.run();
    return outputs_of(job);
  };
  const auto first_alone = stepped("physics", 90, 24, "taskrun");
  const auto second_alone = stepped("cloudsc", 1500, 32, "taskrun");
  for (const char* policy : {"taskrun", "lws"}) {  // the second always needs StarPU
    auto first = std::async(std::launch::async, stepped, "physics", 90, 24, policy);
    auto second = std::async(std::launch::async, stepped, "cloudsc", 1500, 32, policy);
    EXPECT_TRUE(first.get() == first_alone);
    EXPECT_TRUE(second.get() == second_alone);
  }
}

TEST(HostJobInput, EachFaultNamesItsBufferAndTheJobGoesOn) {
  std::vector<double> x(10, 1), y(10, 0), longer(11);
  std::vector<float> single(10);
  std::vector<std::int32_t> whole(10);
  Job job(accumulation(), {{"devices", "cpu"}});
  job.bind("x", vector_of(x));
  const auto with_y = [&](const Array& array) {
    return refusal_of([&] {
      job.bind("y", array);
      job.run();
    });
  };
  Array strided(longer.data(), {5});
  strided.strides = {2};

  EXPECT_THAT(refusal_of([&] { job.run(); }), HasSubstr("'y' is not bound"));
  EXPECT_THAT(with_y(vector_of(longer)),
              HasSubstr("'y' has the shape (11), but the dimension 'n' is 10 (from 'x')"));
  EXPECT_THAT(with_y({y.data(), {1, 2, 5}}), HasSubstr("'y' has the shape (1, 2, 5), but must be"));
  EXPECT_THAT(with_y({y.data(), {0}}), HasSubstr("'y' cannot have the shape (0)"));
  EXPECT_THAT(with_y({y.data(), {-2, -5}}), HasSubstr("'y' cannot have the shape"));
  EXPECT_THAT(with_y(vector_of(single)), HasSubstr("'y' is float32, but the job is in double"));
  EXPECT_THAT(with_y(vector_of(whole)), HasSubstr("'y' is int32"));
  EXPECT_THAT(with_y(strided), HasSubstr("'y' is not contiguous"));
  EXPECT_THAT(with_y({x.data() + 9, {10}}), HasSubstr("'y' overlaps the array of 'x'"));
  EXPECT_THAT(with_y({nullptr, Array::Type::float64, {10}}),
              HasSubstr("'y': the array's address is null"));
  EXPECT_THAT(with_y({reinterpret_cast<char*>(longer.data()) + 4, Array::Type::float64, {10}}),
              HasSubstr("no multiple"));
  EXPECT_THAT(with_y({std::as_const(y).data(), {10}}), HasSubstr("'y' is read-only"));
  EXPECT_THAT(refusal_of([&] { job.bind("Y", vector_of(y)); }), HasSubstr("did you mean 'y'"));
  EXPECT_THAT(refusal_of([&] { job.set("alfa", 1); }), HasSubstr("no parameter 'alfa'"));
  EXPECT_THAT(refusal_of([&] { job.set("alpha", NAN); }), HasSubstr("alpha is nan"));
  EXPECT_THAT(refusal_of([&] { job.option("treads", 1); }), HasSubstr("--threads"));
  EXPECT_THAT(refusal_of([&] { job.option("cpus", "0-99999"); }), HasSubstr("--cpus 0-99999"));
  EXPECT_THAT(refusal_of([&] { (void)job.report(); }), HasSubstr("no report"));

  EXPECT_EQ(with_y(vector_of(y)), "nothing was thrown");
  EXPECT_THAT(y, Each(1));
}

TEST(HostJobInput, BlocksMustAgreeAndCoverTheColumns) {
  std::vector<double> first(size_t{4} * 20 * 24), second(first.size());
  Job job = small("physics", 90, {{"devices", "cpu"}, {"standard-case", true}});
  job.bind("PT", {first.data(), {4, 20, 24}});
  job.bind("PQ", {second.data(), {3, 20, 32}});
  EXPECT_EQ(refusal_of([&] { job.run(); }), "'PQ' has blocks of 32, but 'PT' has blocks of 24");
  job.bind("PQ", {second.data(), {3, 20, 24}});
  EXPECT_THAT(refusal_of([&] { job.run(); }), HasSubstr("is 90, which makes 4 blocks of 24"));
}

TEST(HostJobInput, ASavedPlanOfAnotherWidthStillGivesItsBits) {
  ScratchFolder folder;
  const std::string file = folder.write("plan.pb", "");
  Job planner = small("physics", 90, {{"devices", "cpu"}, {"standard-case", true}});
  planner.save_plan(file);
  planner.run();
  Job job = small("physics", 90, {{"plan", file}, {"quiet", true}});
  const ModelArrays model(job, {24});
  job.fill();
  job.run();
  EXPECT_TRUE(outputs_of(job) == outputs_of(planner));
  EXPECT_THAT(job.report().notices, ElementsAre(HasSubstr("has blocks of 32, not 24")));
}

}  // namespace
}  // namespace taskrun::test
