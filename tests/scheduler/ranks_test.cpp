// What ranks work out without talking to each other.
#include <deque>
#include <numeric>
#include <random>
#include <set>

#include "scheduler/ranks/balancing.hpp"
#include "scheduler/ranks/curve.hpp"
#include "scheduler/ranks/division.hpp"
#include "scheduler/ranks/holdings.hpp"
#include "scheduler/ranks/messages.hpp"
#include "scheduler/ranks/sharing.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

using testing::ElementsAre;

TEST(Curve, FourBitsGiveDistinctKeysOfFaceNeighbours) {
  std::map<std::uint64_t, std::array<int, 3>> cells;
  for (int at = 0; at < 4096; ++at)
    cells[hilbert_key(at / 256, at / 16 % 16, at % 16, 4)] = {at / 256, at / 16 % 16, at % 16};
  ASSERT_EQ(cells.size(), 4096);
  for (std::uint64_t key = 1; key < 4096; ++key) {
    int distance = 0;
    for (size_t axis = 0; axis < 3; ++axis)
      distance += std::abs(cells.at(key)[axis] - cells.at(key - 1)[axis]);
    EXPECT_EQ(distance, 1) << key;
  }
  EXPECT_EQ(hilbert_key(1, 2, 3, 4), 36);
  EXPECT_EQ(hilbert_key(5, 10, 12, 4), 1439);
  EXPECT_EQ(hilbert_key(15, 0, 0, 4), 4095);
}

TEST(Balancing, ARankOfHalfTheSpeedIsEvenedOutInAFewRounds) {
  for (const int ranks : {2, 5, 64}) {
    std::vector<double> shares(ranks, 1.0 / ranks);
    int rounds = 0;
    for (;; ++rounds) {
      std::vector<double> seconds = shares;
      seconds[1] *= 2;
      if (imbalance_of(seconds) < tolerated_imbalance) break;
      shares = rebalanced(shares, shares, seconds);
    }
    EXPECT_THAT(rounds, testing::AllOf(testing::Ge(2), testing::Le(4)));
    EXPECT_NEAR(std::reduce(shares.begin(), shares.end()), 1, 1e-12);
  }
}

TEST(Balancing, ARankWithoutWorkKeepsItsShare) {
  EXPECT_THAT(rebalanced({{0.4, 0.2, 0.4}}, {{0.5, 0, 0.5}}, {{1, 0, 3}}),
              testing::Pointwise(testing::DoubleNear(1e-12), {0.54, 0.2, 0.26}));
}

TEST(Sharing, RanksTakeWholeCardsOrShareOne) {
  const Platform node = shipped("study-wide");
  const auto cards_of = [&](int index, int count) {
    std::vector<std::string> names;
    for (const DeviceInfo& device : share_of_node(node, index, count).devices)
      if (device.own_memory && device.takes_tasks) names.push_back(device.name);
    return names;
  };
  EXPECT_THAT(cards_of(1, 2), ElementsAre("cuda2", "cuda3"));
  EXPECT_THAT(cards_of(5, 8), ElementsAre("cuda2"));
  for (const int count : {2, 3, 4, 7, 8}) {
    double watts = 0;
    for (int index = 0; index < count; ++index)
      watts += idle_watts(share_of_node(node, index, count));
    EXPECT_NEAR(watts, idle_watts(node), 1e-9) << count;
  }
}

// Each rank is on a node of its own.
std::vector<Decision> plans_of(const std::string& graph, const std::vector<std::string>& settings,
                               const std::vector<double>& shares,
                               const std::string& node = "broadwell") {
  const Platform platform = shipped(node);
  const Problem problem =
      make_problem(check_graph(GraphFile::open(graph), catalog()), catalog(), {settings});
  std::vector<int> nodes(shares.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  Division division(problem, catalog(), {}, nodes,
                    std::vector(shares.size(), wishes_of(problem, catalog(), platform, {})));
  division.shares = shares;
  std::vector<Decision> plans;
  plans.reserve(nodes.size());
  for (const int rank : nodes)
    plans.push_back(decide_for_rank(division, rank, catalog(), platform, {}));
  return plans;
}

// Follows which bytes each rank has, of one exchange: only those may be sent.
void expect_delivery(const std::vector<Decision>& plans, int task) {
  using Bytes = std::pair<int, std::int64_t>;  // a buffer, and the start of a block
  std::vector<std::set<Bytes>> has(plans.size());
  std::vector<std::vector<Round>> rounds;
  const auto for_blocks = [&](int buffer, BlockRange blocks, const auto& visit) {
    for (std::int64_t block = blocks.first; block < blocks.end; ++block)
      visit(Bytes(buffer, block * plans[0].plan.storage[buffer].block_bytes));
  };
  const Task& exchange = plans[0].problem.tasks[task];
  for (const Decision& one : plans) {
    rounds.push_back(rounds_of(one.problem, one.plan.placement, one.problem.tasks[task]));
    for (const int buffer : exchange.buffers)
      for_blocks(buffer,
                 one.plan.placement.tiling(one.problem.buffers[buffer].split_dimension()).own(),
                 [&](Bytes bytes) { has[one.problem.rank].insert(bytes); });
  }
  for (size_t round = 0; round < rounds[0].size(); ++round) {
    std::map<std::pair<int, int>, std::deque<Message>> sent;
    for (int rank = 0; rank < std::ssize(plans); ++rank)
      for (const Message& message : rounds[rank][round])
        if (message.is_sent) sent[{rank, message.peer}].push_back(message);
    const std::vector<std::set<Bytes>> had = has;
    for (int rank = 0; rank < std::ssize(plans); ++rank) {
      for (const Message& message : rounds[rank][round]) {
        if (message.is_sent) continue;
        std::deque<Message>& queue = sent[{message.peer, rank}];
        ASSERT_FALSE(queue.empty());
        ASSERT_EQ(queue.front().bytes * queue.front().rows, message.bytes * message.rows);
        if (exchange.codelet->duty != Duty::transpose) {
          ASSERT_EQ(queue.front().offset, message.offset);
          has[rank].insert(
              had[message.peer].lower_bound({message.buffer, message.offset}),
              had[message.peer].lower_bound({message.buffer, message.offset + message.bytes}));
        }
        queue.pop_front();
      }
    }
    for (const auto& entry : sent) EXPECT_TRUE(entry.second.empty());
  }
  if (exchange.codelet->duty == Duty::transpose) return;
  const auto wanted = exchange.codelet->duty == Duty::gather ? needed_blocks : blocks_in_reach;
  for (const Decision& one : plans)
    for (const int buffer : exchange.buffers)
      for (const BlockRange blocks : wanted(
               one.problem, buffer,
               one.plan.placement.tiling(one.problem.buffers[buffer].split_dimension()).block_width,
               one.problem.rank))
        for_blocks(buffer, blocks,
                   [&](Bytes bytes) { ASSERT_TRUE(has[one.problem.rank].contains(bytes)); });
}

TEST(Exchanges, EveryRankGetsWhatItNeedsFromAnyCuts) {
  std::mt19937 source(5);
  for (const int ranks : {2, 3, 6, 11}) {
    std::vector<double> shares(ranks);
    for (double& share : shares) share = std::pow(source() % 5, 3) + 0.01;
    const double total = std::reduce(shares.begin(), shares.end());
    for (double& share : shares) share /= total;
    for (const std::vector<Decision>& plans :
         {plans_of("timestep", {"grid=O5", "levels=10", "steps=1"}, shares),
          plans_of("mpdata-structured", {"nx=17", "steps=2"}, shares)}) {
      int exchanges = 0;
      plans[0].problem.for_each_task(plans[0].problem.steps, [&](int task, double) {
        if (!plans[0].problem.tasks[task].codelet->exchanges()) return;
        ++exchanges;
        expect_delivery(plans, task);
      });
      EXPECT_GT(exchanges, 2);
    }
  }
}

TEST(Exchanges, ColumnsNeedNone) {
  for (const Decision& one : plans_of("physics", {"columns=9000"}, {0.5, 0.5}))
    EXPECT_EQ(one.plan.predicted.exchanged.bytes, 0);
}

TEST(Exchanges, TheInteriorWorksWhileTheHalosTravel) {
  const Decision middle =
      plans_of("mpdata", {"grid=O320", "levels=20", "steps=3"}, {0.25, 0.5, 0.25})[1];
  const std::vector<Event> events =
      predicted_report(middle.problem, middle.platform, middle.plan).events;
  const auto last =
      std::ranges::find(events.rbegin(), events.rend(), Event::Kind::exchange, &Event::kind)
          .base() -
      1;
  ASSERT_EQ(events.end() - last, 4);
  const auto tile_of = [&](const Event& event) {
    return middle.plan.stages[event.stage].segments[event.segment].tile;
  };
  EXPECT_THAT((std::array{tile_of(last[1]), tile_of(last[2]), tile_of(last[3])}),
              ElementsAre(1, 0, 2));
  EXPECT_LT(last[1].start, last->end);
  EXPECT_GE(last[2].start, last->end);
}

TEST(Exchanges, OnlyTheEdgesLeaveAGpuInAStep) {
  const auto bytes_moved = [](const char* steps) {
    return plans_of("mpdata", {"grid=O320", "levels=60", steps}, {0.5, 0.5}, "h100")[0]
        .plan.predicted.bytes_moved();
  };
  constexpr double ring = 1296 * 60 * 8;
  EXPECT_THAT((bytes_moved("steps=3000") - bytes_moved("steps=2000")) / 1000,
              testing::AllOf(testing::Ge(2 * 5 * ring), testing::Le(2 * 7 * ring)));
}

}  // namespace
}  // namespace taskrun::test
