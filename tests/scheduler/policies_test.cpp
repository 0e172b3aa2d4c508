#include "scheduler/policies/baselines.hpp"
#include "scheduler/policies/exact.hpp"
#include "scheduler/policies/list_scheduling.hpp"
#include "scheduler/policies/search.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;

// The example of Topcuoglu, Hariri and Wu (2002). Their links are direct and never contend, so
// each of our two hops costs half an edge.
Workload heft_paper() {
  constexpr std::array<std::array<double, 3>, 10> costs{{{14, 16, 9},
                                                         {13, 19, 18},
                                                         {11, 13, 19},
                                                         {13, 8, 17},
                                                         {12, 13, 10},
                                                         {13, 16, 9},
                                                         {7, 15, 11},
                                                         {5, 11, 14},
                                                         {18, 12, 20},
                                                         {21, 7, 16}}};
  constexpr std::array<std::array<int, 3>, 15> edges{{{1, 2, 18},
                                                      {1, 3, 12},
                                                      {1, 4, 9},
                                                      {1, 5, 11},
                                                      {1, 6, 14},
                                                      {2, 8, 19},
                                                      {2, 9, 16},
                                                      {3, 7, 23},
                                                      {4, 8, 27},
                                                      {4, 9, 23},
                                                      {5, 9, 13},
                                                      {6, 8, 15},
                                                      {7, 10, 17},
                                                      {8, 10, 11},
                                                      {9, 10, 13}}};
  Workload workload{{{{.name = "host", .takes_tasks = false}}}};
  for (const char* name : {"p1", "p2", "p3"})
    workload.platform.attach({.name = name, .own_memory = true},
                             {.rate_in = 2, .rate_out = 2, .contended = false});
  for (const auto& row : costs) {
    Workload::Node& node = workload.nodes.emplace_back();
    for (int device = 1; device <= 3; ++device)
      node.options.push_back({device, device, 0, row[device - 1], 0});
  }
  for (const auto& [from, to, cost] : edges) {
    workload.nodes[to - 1].needs.push_back({from - 1, static_cast<int>(workload.data.size())});
    workload.data.push_back({static_cast<double>(cost), 1, from - 1});
  }
  workload.link_successors();
  return workload;
}

double makespan(const Workload& workload, const Schedule& schedule) {
  return Timeline(workload).evaluate(schedule).value_or(Outcome{NAN}).seconds;
}

TEST(Heft, GivesThePapersRanksAndMakespan) {
  const Workload workload = heft_paper();
  const std::vector<double> ranks{108, 77, 80, 80, 69, 63.333, 42.667, 35.667, 44.333, 14.667};
  EXPECT_THAT(upward_ranks(workload), testing::Pointwise(DoubleNear(1e-3), ranks));
  EXPECT_EQ(makespan(workload, heft(workload, {}).front()), 80);
}

TEST(Search, ReachesTheOptimumOfTheHeftPapersExample) {
  const Workload workload = heft_paper();
  EXPECT_EQ(makespan(workload, exact(workload, {}).front()), 73);
  EXPECT_EQ(makespan(workload, search(workload, {}).front()), 73);
}

// The first node is faster on p1, but its successor is far faster on p2.
TEST(Peft, LooksPastTheNextFinish) {
  Workload workload = heft_paper();
  workload.nodes = {{.options = {{1, 1, 0, 1, 0}, {2, 2, 0, 2, 0}}},
                    {.options = {{1, 1, 0, 50, 0}, {2, 2, 0, 1, 0}}, .needs = {{0, 0}}}};
  workload.link_successors();
  EXPECT_EQ(makespan(workload, heft(workload, {}).front()), 1 + 18 + 1);
  EXPECT_EQ(makespan(workload, peft(workload, {}).front()), 2 + 1);
}

// Calls `use` with the workload that a policy would get.
void with_workload(const Problem& problem, const Platform& platform,
                   const std::function<void(const Workload&)>& use) {
  const Policy onlooker{"onlooker", "", [&](const Workload& workload, const Goal& goal) {
                          use(workload);
                          return heft(workload, goal);
                        }};
  decided(problem, platform, {{.tiles = 1}, &onlooker});
}

void try_everything(const Workload& workload, Schedule& growing,
                    const std::function<void(const Outcome&)>& see) {
  if (growing.size() == workload.nodes.size())
    return see(Timeline(workload).evaluate(growing).value_or(Outcome{NAN, NAN}));
  const auto is_placed = [&](int node) {
    return node < 0 || std::any_of(growing.begin(), growing.end(),
                                   [node](Choice choice) { return choice.node == node; });
  };
  for (int node = 0; node < workload.size(); ++node) {
    const std::vector<Workload::Edge>& needs = workload.nodes[node].needs;
    if (is_placed(node) || !std::all_of(needs.begin(), needs.end(),
                                        [&](const auto& need) { return is_placed(need.node); }))
      continue;
    for (int option = 0; option < std::ssize(workload.nodes[node].options); ++option) {
      growing.push_back({node, option});
      try_everything(workload, growing, see);
      growing.pop_back();
    }
  }
}

TEST(Exact, AgreesWithTryingEverything) {
  const Platform platform = shipped("study-mixed");
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    with_workload(
        generated({dag_shapes()[seed % 4], 6, seed % 3 == 0 ? 0.1 : 2.0, seed}, platform), platform,
        [&](const Workload& workload) {
          const double deadline = 1.1 * makespan(workload, heft(workload, {}).front());
          for (const Goal& goal : {Goal{Objective::time},
                                   {Objective::energy},
                                   {Objective::edp},
                                   {Objective::energy, deadline}}) {
            double least = INFINITY;
            Schedule growing;
            try_everything(workload, growing, [&](const Outcome& outcome) {
              if (!goal.is_late(outcome)) least = std::min(least, goal.value(outcome));
            });
            EXPECT_THAT(
                goal.value(
                    Timeline(workload).evaluate(exact(workload, goal).front()).value_or(Outcome{})),
                DoubleNear(least, 1e-8 * least))
                << seed;
          }
        });
  }
}

TEST(Timeline, AgreesWithTheSimulator) {
  const Platform platform = shipped("study-wide");
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Outcome expected;
    const Policy first{"first", "", [&](const Workload& workload, const Goal& goal) {
                         const Schedule schedule = heft(workload, goal).front();
                         expected = Timeline(workload).evaluate(schedule).value_or(Outcome{});
                         return std::vector<Schedule>{schedule};
                       }};
    const Outcome simulated = decided(generated({dag_shapes()[seed % 4], 120, 1, seed}, platform),
                                      platform, {{.tiles = 1}, &first})
                                  .plan.predicted;
    EXPECT_THAT(simulated.seconds, DoubleNear(expected.seconds, 1e-9)) << seed;
    EXPECT_THAT(simulated.joules, DoubleNear(expected.joules, 1e-6)) << seed;
  }
}

TEST(DefaultPolicy, IsNeverWorseThanABaseline) {
  std::uint64_t seed = 0;
  for (const char* name : {"study-mixed", "study-wide"}) {
    const Platform platform = shipped(name);
    for (const std::string& shape : dag_shapes()) {
      const Problem problem = generated({shape, 40, ++seed % 2 == 0 ? 0.1 : 5.0, seed}, platform);
      const double seconds = decided(problem, platform, {{.tiles = 1}}).plan.predicted.seconds;
      const double joules =
          decided(problem, platform, {{.tiles = 1}, policy("taskrun"), Objective::energy})
              .plan.predicted.joules;
      for (const char* baseline : {"heft", "peft", "energy-greedy", "offload"}) {
        const Outcome theirs =
            decided(problem, platform, {{.tiles = 1}, policy(baseline)}).plan.predicted;
        EXPECT_LE(seconds, theirs.seconds * (1 + 1e-9)) << name << shape << baseline;
        EXPECT_LE(joules, theirs.joules * (1 + 1e-9)) << name << shape << baseline;
      }
    }
  }
}

TEST(DefaultPolicy, IsNeverWorseWithTilesAndLoopsEither) {
  const Platform platform = shipped("study-wide");
  const Problem looped = problem_of(
      vectors(1 << 21, "a b") +
      "inputs: 'a' outputs: 'a' steps { loop { count: '9' rotate { buffers: ['a', 'b'] }" +
      task("near", "x=a y=b") + task("synthetic", "x=b y=b", "set: 'flops=1e9'") + "} }");
  for (const Problem& problem : {looped, generated({"cholesky", 50, 10, 99}, platform)}) {
    const double seconds = decided(problem, platform).plan.predicted.seconds;
    for (const char* baseline : {"heft", "peft", "energy-greedy", "offload"})
      EXPECT_LE(seconds, decided(problem, platform, {{}, policy(baseline)}).plan.predicted.seconds *
                             (1 + 1e-9))
          << baseline;
  }
}

TEST(Offload, CopiesEverythingForEachTaskAndOverlapsNothing) {
  constexpr double bytes = 8 << 20;
  const Problem problem = problem_of(vectors(1 << 20, "x y") +
                                     "inputs: ['x', 'y'] outputs: 'y' steps { loop { count: '100'" +
                                     task("axpy", "") + "} }");
  const Prediction predicted =
      decided(problem, shipped("study-twin"), {{}, policy("offload")}).plan.predicted;
  const DeviceTotals& card = predicted.devices[1];
  EXPECT_EQ(card.traffic[inward].bytes, 200 * bytes);
  EXPECT_EQ(card.traffic[outward].bytes, 100 * bytes);
  EXPECT_GT(predicted.seconds,
            card.traffic[inward].seconds + card.busy_seconds + card.traffic[outward].seconds);
}

TEST(OwnPolicy, IsToldWhatIsWrongWithItsSchedule) {
  const Problem problem =
      problem_of(vectors(9, "a b") + task("fill", "y=a") + task("copy", "x=a y=b"));
  const auto fault = [&](const Schedule& schedule) {
    const Policy own{"mine", "",
                     [&](const Workload&, const Goal&) { return std::vector<Schedule>{schedule}; }};
    return message_of<RunError>([&] { decided(problem, shipped("study-twin"), {{}, &own}); });
  };
  EXPECT_THAT(fault({{1, 0}, {0, 0}}),
              HasSubstr("'mine' gave a wrong schedule: node 1 comes before"));
  EXPECT_THAT(fault({{0, 0}}), HasSubstr("node 1 is missing"));
  EXPECT_THAT(fault({{0, 0}, {0, 0}}), HasSubstr("node 0 comes twice"));
  EXPECT_THAT(fault({{0, 3}, {1, 0}}), HasSubstr("has no such option"));
  EXPECT_THAT(fault({{2, 0}}), HasSubstr("does not exist"));
}

TEST(Generators, GiveTheAskedSizeAndRatioAndFollowTheSeed) {
  const Platform platform = shipped("study-twin");
  for (const std::string& shape : dag_shapes()) {
    for (const double ratio : {0.1, 1.0, 10.0}) {
      with_workload(
          generated({shape, 120, ratio, 5}, platform), platform, [&](const Workload& workload) {
            ASSERT_EQ(workload.size(), 120);
            double compute = 0, transfer = 0, edges = 0;
            for (const Workload::Node& node : workload.nodes) {
              for (const Workload::Option& option : node.options)
                compute += (option.seconds - 14e-6) / 3 / 120;
              for (const Workload::Edge& need : node.needs) {
                ++edges;
                for (int pair = 0; pair < 9; ++pair)
                  transfer += workload.transfer_seconds(need.datum, pair / 3, pair % 3) / 6;
              }
            }
            EXPECT_THAT(transfer / edges / compute, DoubleNear(ratio, 0.02 * ratio)) << shape;
          });
    }
    const auto text = [&](std::uint64_t seed) {
      return generate({shape, 50, 1, seed}, platform).graph(FileFormat::binary);
    };
    EXPECT_EQ(text(1), text(1));
    EXPECT_NE(generate({shape, 50, 1, 1}, platform).nodes[3].flops,
              generate({shape, 50, 1, 2}, platform).nodes[3].flops);
  }
}

}  // namespace
}  // namespace taskrun::test
