// Seeded random graphs under random placements must give exactly what their tasks give one by one.
#include <random>
#include <set>

#include "scheduler/policies/list_scheduling.hpp"
#include "tests/support/support.hpp"

namespace taskrun::test {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class Items>
  auto pick(const Items& items) {
    return *std::next(items.begin(), between(0, static_cast<int>(items.size()) - 1));
  }

 private:
  std::mt19937 engine_;
};

// Buffers come in three families of one shape each: vectors, fields with rows, and scalars.
class GraphWriter {
 public:
  explicit GraphWriter(Dice& dice) : dice_(dice) {}

  std::string write() {
    std::string text = fmt::format(
        "dimensions {{ name: 'n' size: '{}' }} dimensions {{ name: 'rows' size: '3' }}\n"
        "dimensions {{ name: 'm' size: '{}' }}\n",
        dice_.one_in(8) ? dice_.between(20000, 60000) : dice_.between(1, 1500),
        dice_.between(1, 700));
    const std::array shapes{"dimensions: 'n'", "dimensions: ['rows', 'm']", ""};
    for (int family = 0; family < families; ++family) {
      for (int member = 0; member < members; ++member) {
        text += fmt::format("buffers {{ name: '{}' {} }}\n", name(family, member), shapes[family]);
        if (member > 0 && !dice_.one_in(3)) continue;
        text += fmt::format("inputs: '{}'\n", name(family, member));
        filled_[family].insert(name(family, member));
      }
    }
    text += steps(dice_.between(1, 12), 0);
    for (int counter = 0; counter < counters_; ++counter)
      text += fmt::format("buffers {{ name: 'counter{}' }}\n", counter);
    const int rarity = dice_.between(1, 2);  // with few outputs, temporaries stay inside chains
    for (const auto& family : filled_)
      for (const std::string& buffer : family)
        if (dice_.between(1, 3) > rarity) text += fmt::format("outputs: '{}'\n", buffer);
    return text;
  }

 private:
  static constexpr int families = 3;
  static constexpr int scalars = 2;
  static constexpr int members = 5;

  static std::string name(int family, int member) {
    return fmt::format("{}{}", "vfs"[family], member);
  }

  std::string steps(int count, int depth) {
    std::string text;
    for (int step = 0; step < count; ++step) {
      if (dice_.one_in(4)) family_ = dice_.between(0, families - 1);
      text += depth < 3 && dice_.one_in(5) ? loop(depth + 1) : one_task();
    }
    return text;
  }

  std::string target(int family, const std::string& other_than = "") {
    std::string chosen = other_than;
    while (chosen == other_than) chosen = name(family, dice_.between(0, members - 1));
    filled_[family].insert(chosen);
    return chosen;
  }

  std::string one_task() {
    const std::string x = dice_.pick(filled_[family_]);
    const std::string z = dice_.pick(filled_[family_]);
    const auto bind = [](const std::string& from, const std::string& to) {
      return fmt::format("x={} y={}", from, to);
    };
    switch (dice_.between(0, family_ == scalars ? 4 : 10)) {
      case 0:
        return task("fill", "y=" + target(family_),
                    fmt::format("set: 'value={}'", dice_.between(-9, 9)));
      case 1: return task("copy", bind(x, target(family_)));
      case 2:
      case 3: return task("axpy", bind(x, z), "set: 'alpha=-0.125'");
      case 4:
        return task("synthetic", bind(x, target(family_)) + " x=" + z,
                    "set: ['value=1', 'flops=1e4']");
      case 5:
      case 6: return task("near", bind(x, target(family_, x)));
      case 7: return task("far", bind(x, target(family_, x)));
      case 8: return task("add-scalar", bind(dice_.pick(filled_[scalars]), z));
      case 9: return task("mirror", bind(x, target(family_, x)));
      default: return task("dot", bind(x, z) + " result=" + target(scalars));
    }
  }

  std::string loop(int depth) {
    std::string before;
    std::string text = steps(dice_.between(1, 4), depth);
    if (dice_.one_in(4)) {
      const std::string counter = fmt::format("counter{}", counters_++);
      before = task("fill", "y=" + counter, fmt::format("set: 'value={}'", dice_.between(1, 20)));
      text += task("axpy", fmt::format("x={0} y={0}", counter), "set: 'alpha=-0.5'");
      text += fmt::format("count: '50' until {{ buffer: '{}' below: '1' }}", counter);
    } else {
      text += fmt::format("count: '{}'", dice_.between(1, 5));
    }
    for (int family = 0; family < families; ++family) {
      std::set<std::string> left = filled_[family];
      if (left.size() < 2 || !dice_.one_in(family == family_ ? 2 : 8)) continue;
      text += " rotate {";
      for (int count = dice_.between(2, static_cast<int>(left.size())); count > 0; --count)
        text += fmt::format(" buffers: '{}'", left.extract(dice_.pick(left)).value());
      text += " }";
    }
    return before + "steps { loop {\n" + text + " } }\n";
  }

  Dice& dice_;
  std::array<std::set<std::string>, families> filled_;
  int family_ = 0;
  int counters_ = 0;
};

Placement random_placement(const Problem& problem, const Platform& platform, Dice& dice) {
  const int devices = static_cast<int>(platform.devices.size());
  Placement placement;
  placement.resident = dice.one_in(4);
  if (dice.one_in(4)) placement.roster.lanes.assign(devices, 0);
  for (const Dimension& dimension : problem.dimensions) {
    Tiling tiling = Tiling::even({0, dimension.size}, block_multiple * dice.between(1, 2),
                                 dice.one_in(4) ? 1 : dice.between(2, 14));
    if (tiling.tiles() > 2 && dice.one_in(2))
      tiling.cuts.erase(tiling.cuts.begin() + dice.between(1, tiling.tiles() - 1));
    placement.tilings.push_back(tiling);
  }
  for (int device = 0; device < devices; ++device) {
    placement.shares.push_back({device});
    placement.streams.push_back(platform.devices[device].own_memory && dice.one_in(2));
  }
  const int restlessness = dice.between(1, 12);
  int share = dice.between(0, devices - 1);
  for (const Task& task : problem.tasks) {
    const int tiles = placement.tiling(task.dimension).tiles();
    const size_t listed = placement.shares[share].size();
    if (dice.one_in(restlessness) || (listed > 1 && listed != static_cast<size_t>(tiles))) {
      share = dice.between(0, devices - 1);
      if (tiles > 1 && dice.one_in(2)) {
        share = static_cast<int>(placement.shares.size());
        for (int& device : placement.shares.emplace_back(tiles))
          device = dice.between(0, devices - 1);
      }
    }
    placement.share_of_task.push_back(share);
  }
  return placement;
}

// No plan, no tiles, no threads and no StarPU.
class OneByOne {
 public:
  OneByOne(const Problem& problem, const Placement& placement, Device& cpu)
      : problem_(problem), placement_(placement), cpu_(cpu) {
    for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
      const BlockLayout layout = placement.layout(problem, buffer);
      memory_.emplace_back(layout.blocks() * layout.block_elements());
    }
  }

  HostView view(int buffer) {
    return {reinterpret_cast<std::byte*>(memory_[buffer].data()),
            placement_.layout(problem_, buffer), problem_.buffers[buffer].type, problem_.precision};
  }

  void run(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (step.is_loop())
        run(problem_.loops[step.index]);
      else
        run(problem_.tasks[step.index]);
    }
  }

 private:
  void run(const Loop& loop) {
    bool converged = false;
    for (std::int64_t iteration = 0; iteration < loop.count && !converged; ++iteration) {
      run(loop.steps);
      converged = loop.until >= 0 && std::abs(values_of(view(loop.until))[0]) <= loop.below;
      for (const std::vector<int>& rotation : loop.rotations) {
        std::vector<double> first = memory_[rotation.front()];
        for (size_t i = 1; i < rotation.size(); ++i)
          memory_[rotation[i - 1]] = memory_[rotation[i]];
        memory_[rotation.back()] = first;
      }
    }
  }

  void run(const Task& task) {
    std::vector<BlockLayout> layouts;
    std::vector<void*> data;
    for (const int buffer : task.buffers) {
      layouts.push_back(view(buffer).layout);
      data.push_back(view(buffer).data);
    }
    task.codelet->implementation(DeviceKind::cpu)
        ->prepare({{task.arguments, problem_.extents(task), problem_.precision}, layouts, cpu_})
        ->run(data.data(), placement_.tiling(task.dimension).all(), nullptr);
  }

  const Problem& problem_;
  const Placement& placement_;
  Device& cpu_;
  std::vector<std::vector<double>> memory_;
};

struct Coverage {
  int streamed = 0, ghosts = 0, loops_of_stages = 0, converging_segments = 0, transfers = 0;
  int miscounts = 0, rooms = 0, chained_loops = 0;

  void note(const Plan& plan, const Report& report) {
    for (const Stage& stage : plan.stages) {
      converging_segments += static_cast<int>(stage.converges);
      for (const Segment& segment : stage.segments) {
        streamed += static_cast<int>(segment.slot >= 0);
        ghosts += static_cast<int>(!segment.before.empty());
      }
    }
    for (const Chain& chain : plan.chains) {
      rooms += static_cast<int>(chain.rooms.size());
      for (const Step step : chain.steps) chained_loops += static_cast<int>(step.is_loop());
    }
    for (const PlanStep& step : plan.steps) loops_of_stages += static_cast<int>(step.loop >= 0);
    transfers += static_cast<int>(report.transfers.size());
  }
};

// Gives a plan for the problem.
using Planner = std::function<Plan(const Problem&, const Platform&, Dice&)>;

Plan at_random(const Problem& problem, const Platform& platform, Dice& dice) {
  return make_plan(problem, platform, random_placement(problem, platform, dice));
}

Plan by_policy(const Policy* chosen, const Problem& problem, const Platform& platform, Dice& dice) {
  const PlanningOptions options{
      {.block_width = block_multiple, .tiles = dice.one_in(2) ? 1 : dice.between(2, 6)}, chosen};
  return decide(problem, catalog(), platform, options).plan;
}

// Any option for each node, in any order that the workload allows.
Plan by_random_schedule(const Problem& problem, const Platform& platform, Dice& dice) {
  Policy erratic{
      "erratic", "", [&dice](const Workload& workload, const Goal&) {
        std::vector<double> priorities(workload.nodes.size());
        for (double& priority : priorities) priority = dice.between(0, 1000);
        Schedule schedule;
        for (const int node : by_priority(workload, priorities))
          schedule.push_back(
              {node, dice.between(0, static_cast<int>(workload.nodes[node].options.size()) - 1)});
        return std::vector<Schedule>{schedule};
      }};
  if (dice.one_in(4)) erratic.manner = Manner::round_trips;
  return by_policy(&erratic, problem, platform, dice);
}

void check_seed(unsigned seed, const Platform& platform, Engine& engine, const Planner& planner,
                Coverage& coverage) {
  Dice dice(seed);
  const std::string text = GraphWriter(dice).write();
  SCOPED_TRACE(fmt::format("seed {}\n{}", seed, text));
  const Precision precision = dice.one_in(3) ? Precision::float32 : Precision::float64;
  const Problem problem = make_problem(graph_of(text), catalog(), {.precision = precision});
  const Plan plan = planner(problem, platform, dice);
  ASSERT_EQ(fault_in_plan(problem, platform, plan, {}), "");
  Execution execution(problem, platform, plan, engine);
  OneByOne expected(problem, plan.placement, engine.device(0));

  for (int run = 0; run < 2; ++run) {  // the second goes on from the first, with some new inputs
    for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
      if (!problem.buffers[buffer].is_input || (run > 0 && dice.one_in(2))) continue;
      std::vector<double> values(problem.extent(buffer).rows * problem.extent(buffer).points);
      for (double& value : values) value = dice.between(-999, 999) / 64.0;
      assign(execution.overwrite(buffer), values);
      assign(expected.view(buffer), values);
    }
    const Report report = execution.run();
    coverage.note(plan, report);
    if (plan.placement.manner != Manner::dynamic) {
      double moved = 0;
      for (const Event& event : report.events) moved += event.bytes;
      for (const Transfer& transfer : report.transfers)
        moved -= static_cast<double>(transfer.bytes);
      // With several threads copying, StarPU's count now and then differs a little either way.
      coverage.miscounts += static_cast<int>(moved != 0);
    }
    expected.run(problem.steps);
    for (int buffer = 0; buffer < std::ssize(problem.buffers); ++buffer) {
      if (!problem.buffers[buffer].is_output) continue;
      ASSERT_TRUE(values_of(execution.read(buffer)) == values_of(expected.view(buffer)))
          << problem.buffers[buffer].name << " differs after run " << run;
    }
  }
}

// A host's arrays in any memory, shared or resident, which it changes and replaces between runs.
class RandomHost {
 public:
  RandomHost(Problem& problem, const Platform& platform, Dice& dice) : dice_(dice) {
    problem.is_hosted = true;
    std::set<int> rotating;
    for (const Loop& loop : problem.loops)
      for (const std::vector<int>& ring : loop.rotations) rotating.insert(ring.begin(), ring.end());
    for (int index = 0; index < std::ssize(problem.buffers); ++index) {
      Buffer& buffer = problem.buffers[index];
      buffer.is_output |= buffer.is_input && problem.changed_buffers()[index];
      buffer.is_resident = dice.one_in(2) || rotating.contains(index);
      if (rotating.contains(index) || (!buffer.is_input && !buffer.is_output)) continue;
      const DeviceInfo& lender =
          platform.devices[dice.between(0, static_cast<int>(platform.devices.size()) - 1)];
      buffer.lender =
          lender.own_memory && lender.kind == DeviceKind::cpu ? lender.name : host_lender;
      const Extent extent = problem.extent(index);
      arrays_[index].resize(extent.rows * (extent.points + 2 * block_multiple));
    }
  }

  [[nodiscard]] Loans loans() {
    Loans all;
    for (auto& [buffer, array] : arrays_) all[buffer] = reinterpret_cast<std::byte*>(array.data());
    return all;
  }

  // A shared array needs no call.
  HostView view(Execution& execution, const Plan& plan, int buffer, Access access) {
    const Problem& problem = execution.problem();
    if (problem.buffers[buffer].is_resident) return execution.take_home(buffer, access);
    return {loans().at(buffer), plan.placement.layout(problem, buffer), ElementType::real,
            problem.precision};
  }

  void replace_some(Execution& execution) {
    for (auto& [buffer, array] : arrays_) {
      if (!dice_.one_in(8)) continue;
      execution.take_home(buffer, Access::read);
      std::vector<double> copy = array;
      execution.lend(buffer, reinterpret_cast<std::byte*>(copy.data()));
      array = std::move(copy);
    }
  }

 private:
  Dice& dice_;
  std::map<int, std::vector<double>> arrays_;
};

// Gives the number of runs that went past StarPU.
int check_hosted_seed(unsigned seed, const Platform& platform, Engine& engine) {
  Dice dice(seed);
  const std::string text = GraphWriter(dice).write();
  SCOPED_TRACE(fmt::format("seed {}\n{}", seed, text));
  Problem problem = problem_of(text);
  RandomHost host(problem, platform, dice);
  Placement placement = random_placement(problem, platform, dice);
  if (dice.one_in(2))
    std::fill(placement.share_of_task.begin(), placement.share_of_task.end(),
              dice.between(0, static_cast<int>(platform.devices.size()) - 1));
  const Plan plan = dice.one_in(4) ? by_random_schedule(problem, platform, dice)
                                   : make_plan(problem, platform, std::move(placement));
  EXPECT_EQ(fault_in_plan(problem, platform, plan, {}), "");
  Execution execution(problem, platform, plan, engine, false, host.loans());
  OneByOne expected(problem, plan.placement, engine.device(0));

  constexpr int runs = 5;
  int direct_runs = 0;
  for (int run = 0; run < runs; ++run) {
    const bool is_quiet = run > 0 && dice.one_in(2);
    for (int buffer = 0; !is_quiet && buffer < std::ssize(problem.buffers); ++buffer) {
      if (!problem.buffers[buffer].is_input || (run > 0 && dice.one_in(2))) continue;
      std::vector<double> values(problem.extent(buffer).rows * problem.extent(buffer).points);
      for (double& value : values) value = dice.between(-999, 999) / 64.0;
      assign(host.view(execution, plan, buffer, Access::write), values);
      assign(expected.view(buffer), values);
    }
    if (!is_quiet) host.replace_some(execution);
    direct_runs += static_cast<int>(execution.direct_device() > 0);
    execution.run();
    expected.run(problem.steps);
    const bool looks = run == runs - 1 || dice.one_in(3);
    for (int buffer = 0; looks && buffer < std::ssize(problem.buffers); ++buffer)
      if (problem.buffers[buffer].is_output)
        EXPECT_TRUE(values_of(host.view(execution, plan, buffer, Access::read)) ==
                    values_of(expected.view(buffer)))
            << problem.buffers[buffer].name << " differs after run " << run;
  }
  return direct_runs;
}

unsigned graph_count() {
  const char* asked = std::getenv("TASKRUN_RANDOM_GRAPHS");
  return asked != nullptr ? std::stoul(asked) : 400;
}

void check_seeds(const Platform& platform, unsigned first) {
  Engine engine(open_all(platform));
  Coverage coverage;
  for (unsigned seed = first; seed < first + graph_count() * 3 / 2 && !testing::Test::HasFailure();
       ++seed)
    check_seed(seed, platform, engine, seed % 3 == 0 ? by_random_schedule : at_random, coverage);

  EXPECT_GT(coverage.converging_segments, 0);
  EXPECT_GT(coverage.rooms, 0);
  EXPECT_GT(coverage.chained_loops, 0);
  EXPECT_GT(coverage.loops_of_stages, 0);
  if (!platform.devices.back().own_memory) return;
  EXPECT_GT(coverage.streamed, 0);
  EXPECT_GT(coverage.ghosts, 0);
  EXPECT_GT(coverage.transfers, 0);
  EXPECT_LT(coverage.miscounts, graph_count() / 10);
}

Platform host_platform() {
  Platform platform = detect_platform({.names = {"cpu"}});
  platform.devices.resize(1);
  return platform;
}

// On the same cores, but from the other end, so that the two workers do not share one.
void add_second_cpu(Platform& platform) {
  DeviceInfo second = platform.devices.front();
  second.name = "cpu1";
  std::reverse(second.cpus.begin(), second.cpus.end());
  platform.devices.push_back(second);
}

constexpr std::int64_t card_bytes = 1 << 30;

TEST(RandomGraphs, OnTwoCpusInHostMemory) {
  Platform platform = host_platform();
  add_second_cpu(platform);
  check_seeds(platform, 0);
}

TEST(RandomGraphs, OnACpuAndTwoCards) {
  Platform platform = host_platform();
  add_card(platform, "card0", card_bytes);
  add_card(platform, "card1", card_bytes);
  check_seeds(platform, 1'000'000);
}

TEST(RandomGraphs, InAHostsArraysWithACardAndAnyGpu) {
  Platform platform = host_platform();
  add_card(platform, "card0", card_bytes);
  if (const Platform present = detect_platform({}); why_no_gpu().empty())
    platform.attach(present.devices.back(), present.links.back());
  Engine engine(open_all(platform));
  int direct_runs = 0;
  for (unsigned seed = 4'000'000; seed < 4'000'000 + graph_count() && !HasFailure(); ++seed)
    direct_runs += check_hosted_seed(seed, platform, engine);
  EXPECT_GT(direct_runs, 0);
}

TEST(RandomGraphs, UnderStarpusOwnPolicies) {
  Platform platform = detect_platform({});
  if (platform.devices.size() == 1) add_second_cpu(platform);
  unsigned seed = 3'000'000;
  for (const char* name : {"dmda", "dmdas", "lws"}) {
    Engine engine(open_all(platform), StarpuNeeds{.policy = {name}});
    Coverage coverage;
    for (unsigned count = 0; count < graph_count() / 8 && !HasFailure(); ++count)
      check_seed(seed++, platform, engine, std::bind_front(by_policy, policy(name)), coverage);
    EXPECT_GT(coverage.loops_of_stages, 0);
  }
}

TEST(RandomGraphs, OnACpuACardAndAGpu) {
  if (!why_no_gpu().empty()) GTEST_SKIP() << "no GPU: " << why_no_gpu();
  Platform platform = host_platform();
  add_card(platform, "card0", card_bytes);
  const Platform present = detect_platform({});
  platform.attach(present.devices.back(), present.links.back());
  check_seeds(platform, 2'000'000);
}

}  // namespace
}  // namespace taskrun::test
